#!/usr/bin/env bash
# Tries each way to install, in a new environment outside the checkout, and the builds for
# other platforms. Arguments choose among the routes that docs/building.md lists. It needs
# several TensorFlows and large toolchains, so it is not part of CI. The routes that clone take
# the last commit.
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

# uv builds in an environment of its own, and must still keep the TensorFlow that is installed.
# A second install compiles only the file that has changed.
with_uv() {
  new_environment uv
  git clone --quiet "$root" uv_clone
  local objects=(find uv_clone/.cache/build/cc -name '*.o' -newer before)
  (
    . env/bin/activate
    uv pip install --quiet 'tensorflow-cpu==2.21.*'
    (cd uv_clone && TF_CTC_OPS_CUDA=0 uv pip install --quiet .)
    touch before
    echo >>uv_clone/cc/core/dtype.cc
    (cd uv_clone && TF_CTC_OPS_CUDA=0 uv pip install --quiet .)
  )
  [[ $("${objects[@]}") == */core/dtype.cc.o && $("${objects[@]}" | wc -l) == 1 ]]
  main_job False
  grep -q 'tensorflow_version: 2.21' check.txt
}

# The documented command for a machine without a CUDA toolkit.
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
  env/bin/ctc check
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

# The oldest releases that tf_ctc_ops/_base/versions.py accepts, on the oldest Python.
# Needs micromamba, whose PyTorch for the CPU is a tenth the size of PyPI's.
oldest() {
  "$root/tools/conda_forge.sh" "$work/oldest" python=3.10 pip numpy=1.26 pytorch-cpu=2.5
  TF_CTC_OPS_TENSORFLOW=0 oldest/bin/pip install --quiet "$root" pytest pytest-xdist 'numpy==1.26.*' \
    'transformers==4.56.*' 'av==13.*' 'pysubs2==1.8.*'
  oldest/bin/pytest -q --numprocesses 2 "$root"/tests/{engine,bindings,speech}
  for jax in 0.7.0 0.8.0 0.9.0; do
    new_environment "jax==$jax" optax pytest pytest-xdist
    TF_CTC_OPS_TENSORFLOW=0 env/bin/pip install --quiet "$root"
    env/bin/pytest -q --numprocesses 2 --extras-only "$root/tests/bindings/test_jax.py"
  done
}

# Needs what the two scripts name.
wheels() {
  "$root/tools/wheels.sh" published
  "$root/tools/check_wheels.sh" published
}

# Needs g++-aarch64-linux-gnu and qemu-user.
neon() {
  cmake -G Ninja -S "$root" -B neon -DTF_CTC_LOSS=ON -DTF_CTC_TESTS=ON -DCMAKE_SYSTEM_NAME=Linux \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
    -DCMAKE_CROSSCOMPILING_EMULATOR='qemu-aarch64;-L;/usr/aarch64-linux-gnu' >/dev/null
  cmake --build neon -- --quiet
  ctest --test-dir neon --output-on-failure --parallel 2
}

in_a_clone() {
  [[ -d clone ]] || git clone --quiet "$root" clone
  (cd clone && "$@")
}

c() {
  in_a_clone make --silent -j"$(nproc)" check
  local library=clone/out/c/libtf_ctc.so
  (($(stat -c %s $library) <= 3000000))
  [[ $(readelf -d $library | grep NEEDED | grep -cvE 'lib(c|m|dl|pthread|gcc_s|stdc\+\+)\.so|ld-linux') == 0 ]]
  readelf -d $library | grep -F 'soname: [libtf_ctc.so.1]'

  # A CMake project finds the installed library.
  cmake -B clone/out/build/c -S clone -U 'CMAKE_INSTALL_*' >/dev/null
  cmake --build clone/out/build/c >/dev/null
  cmake --install clone/out/build/c --prefix "$work/prefix" >/dev/null
  mkdir user
  cat >user/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.22)
project(user C)
find_package(tf_ctc 0.4 REQUIRED)
add_executable(user ../clone/tests/c/interface_test.c)
target_link_libraries(user tf_ctc::tf_ctc m)
END
  cmake -S user -B user/build -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
  cmake --build user/build >/dev/null
  user/build/user clone/tests/c/cats.ctc | grep passed
}

# Needs g++-mingw-w64-x86-64-posix and wine.
windows() {
  in_a_clone make --silent -j"$(nproc)" windows
  local out=clone/out/windows
  x86_64-w64-mingw32-gcc-posix -std=c99 clone/tests/c/interface_test.c -I$out $out/tf_ctc.dll.a -o $out/test.exe
  WINEPREFIX=$work/wine WINEDEBUG=-all wine $out/test.exe clone/tests/c/cats.ctc | grep passed
}

# Runs the commands of both examples as the docs have them, and then the JavaScript tests.
# Needs micromamba, npm and chromium.
onnx_examples() {
  new_environment pip
  sed -n '/^### An example/,/^## /{/^```sh/,/^```/p}' "$root/docs/c-and-javascript.md" |
    grep -v '^```\|http.server' | sed 's/^out.read_line .*/& | tee out\/onnx\/read_line.txt/' >commands.sh
  PATH=$work/env/bin:$PATH in_a_clone bash -eo pipefail "$work/commands.sh"
  (
    cd clone/out/onnx
    cp ../../tests/js/*.test.mjs ../../tests/c/cats.ctc .
    npm install --silent esbuild playwright-core typescript vite webpack webpack-cli
    npx tsc --noEmit --strict node_modules/tf-ctc-ops/index.d.ts
    CHROMIUM=$(command -v chromium) node --test ./*.test.mjs
    mkdir -p "$root/out" && cp screenshot.png "$root/out/page.png"
  )
}

routes=(wheel sdist git uv pypi_nvcc numpy_wheel numpy_git oldest wheels neon c windows onnx_examples)
(($#)) || set -- "${routes[@]}"
for route; do
  [[ " ${routes[*]} " == *" $route "* ]] || { echo "unknown route: $route" >&2 && exit 2; }
  echo "== $route"
  case $route in
    git) git_url ;;
    uv) with_uv ;;
    *) "$route" ;;
  esac
  echo "== $route passed"
done
