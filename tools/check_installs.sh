#!/usr/bin/env bash
# Tries each way to install, in a new environment outside the checkout, and the NEON
# build under QEMU. Arguments choose among: wheel sdist git pypi_nvcc numpy_wheel
# numpy_git neon. It installs four TensorFlows, so it is not part of CI. The git routes
# take the last commit.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export TF_CPP_MIN_LOG_LEVEL=3
cd "$work"

new_environment() {
  rm -rf env
  "${PYTHON:-python3}" -m venv env
  env/bin/pip install --quiet --no-compile "$@"
}

# Checks the loss, the decoders and XLA, then decodes with a language model.
main_job() {
  env/bin/python -m tf_ctc_ops check | tee check.txt
  grep -q "is_cuda_build: $1" check.txt
  env/bin/python "$root/examples/timed_words.py" | grep CAT
  env/bin/python -c 'import importlib.resources as r; r.files("tf_ctc_ops").joinpath("py.typed").read_text()'
}

has_nvcc=$([[ $(python3 -B "$root/tools/packaging/cuda_build.py") == '["",'* ]] && echo False || echo True)
[[ $has_nvcc == True ]] || echo "SKIPPED: there is no nvcc, so no route has CUDA kernels"

wheel() {
  "$root/pip_pkg.sh" "$work/dist" >/dev/null
  new_environment dist/*.whl
  main_job "$has_nvcc"
}

sdist() {
  new_environment build 'tensorflow==2.21.*'
  git clone --quiet "$root" source
  env/bin/python -m build --sdist --outdir sdist source >/dev/null
  env/bin/pip install --quiet sdist/*.tar.gz
  main_job "$has_nvcc"
}

git_url() {
  new_environment 'tensorflow-cpu==2.20.*'
  TF_CTC_OPS_CUDA=0 env/bin/pip install --quiet "git+file://$root"
  main_job False
}

# The README's command for a machine without a CUDA toolkit.
pypi_nvcc() {
  new_environment 'tensorflow==2.22.*'
  PATH=/usr/bin:/bin CUDA_HOME='' NVCC='' TF_CTC_OPS_CUDA=1 \
    env/bin/pip install --verbose "git+file://$root" 2>&1 | grep 'with .*/nvidia/cu13/bin/nvcc'
  main_job True
}

# Checks a build without TensorFlow, and then its losses beside PyTorch and JAX.
job_without_tensorflow() {
  [[ $(env/bin/pip freeze | grep -vci 'numpy\|tqdm\|tf.ctc.ops') == 0 ]]
  du -sm env/lib/python*/site-packages/tf_ctc_ops | tee size.txt
  (($(cut -f1 size.txt) <= 15))
  env/bin/python -m tf_ctc_ops check
  env/bin/python "$root/examples/timed_words.py" | grep CAT
  local folder
  folder=$(env/bin/python -c 'import tf_ctc_ops as ctc; print(ctc.sysconfig.get_lib())')
  cc "$root/examples/warpctc.c" -I"$folder/include" -L"$folder" -Wl,-rpath,"$folder" -lwarpctc -o warpctc
  ./warpctc
  env/bin/pip install --quiet --no-compile "$1"
  env/bin/python -c "$2"
}

numpy_wheel() {
  new_environment pip
  time TF_CTC_OPS_TENSORFLOW=0 env/bin/pip wheel --quiet --no-deps --wheel-dir plain "$root"
  new_environment plain/*.whl
  job_without_tensorflow torch 'import torch; from tf_ctc_ops.torch import ctc_loss
assert abs(ctc_loss(-torch.ones(1, 1, 2), torch.tensor([[1]]), [1], [1]) - 1) < 1e-6'
}

numpy_git() {
  time TF_CTC_OPS_TENSORFLOW=0 TF_CTC_OPS_CUDA=0 new_environment "git+file://$root"
  job_without_tensorflow jax 'import numpy as np; from tf_ctc_ops.jax import ctc_loss
assert abs(ctc_loss(np.zeros((1, 1, 2)), np.zeros((1, 1)), np.array([[1]]), np.zeros((1, 1)))[0] - 0.69315) < 1e-5'
}

# Needs g++-aarch64-linux-gnu and qemu-user.
neon() {
  CXX=aarch64-linux-gnu-g++ python3 -B "$root/tools/packaging/build_native_tests.py" neon \
    cpu_test text_test transcript_test --flags="-O2 -static"
  qemu-aarch64 neon/cpu_test
  qemu-aarch64 neon/text_test
  qemu-aarch64 neon/transcript_test
}

(($#)) || set -- wheel sdist git pypi_nvcc numpy_wheel numpy_git neon
for route; do
  echo "== $route"
  case $route in
    wheel | sdist | pypi_nvcc | numpy_wheel | numpy_git | neon) "$route" ;;
    git) git_url ;;
    *) echo "unknown route: $route" >&2 && exit 2 ;;
  esac
  echo "== $route passed"
done
