#!/usr/bin/env bash
# Tests the wheels of tools/wheels.sh with no compiler on the path: check_wheels.sh FOLDER [PLACE...]
#
# It needs micromamba, mamba or conda, and qemu-user and wine. Nothing here can run macOS's wheels.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
wheels=$(realpath "$1")
shift
cache=${TF_CTC_OPS_CACHE:-$root/.cache}/wheels
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export TF_CPP_MIN_LOG_LEVEL=3 PIP_ONLY_BINARY=:all:
"${PYTHON:-python3}" -m venv env

# These decode, align, save, load and run the loss, and compare with what earlier runs recorded.
tests=("$root"/tests/engine/test_{every_platform,stored_forms}.py
  "$root/tests/engine/c/test_c_library.py::test_against_float64")

# Runs those tests with the Python that the arguments start.
run_tests() {
  "$@" -m pytest -q -p no:cacheprovider "${tests[@]}"
}

# Installs a wheel into ./site for the Python 3.11 of a platform, beside any further packages.
install_for() {
  rm -rf site
  env/bin/pip install --quiet --no-compile --target site --python-version 3.11 --platform "$1" \
    "$wheels"/*"$1".whl pytest "${@:2}"
}

# A Python of conda-forge, for its name of a platform.
python_for() {
  CONDA_SUBDIR=$1 CONDA_OVERRIDE_GLIBC=2.28 "$root/tools/conda_forge.sh" "$cache/python-$1" python=3.11 "${@:2}"
}

native() {
  local wheel=("$wheels"/*manylinux*x86_64.whl) tensorflow
  env/bin/pip install --quiet --no-compile "${wheel[0]}"
  [[ $(env/bin/pip freeze | grep -vci 'numpy\|tqdm\|tf.ctc.ops') == 0 ]]
  env/bin/pip install --quiet --no-compile pytest
  run_tests env PATH=/none env/bin/python
  for tensorflow in "${wheel[0]}[tensorflow]" 'tensorflow==2.21.*' 'tensorflow-cpu==2.20.*'; do
    env/bin/pip uninstall --quiet --yes tensorflow 2>/dev/null
    env/bin/pip install --quiet --no-compile "$tensorflow"
    PATH=/none env/bin/python -c 'import tensorflow as tf; print("TensorFlow", tf.__version__)'
    PATH=/none env/bin/ctc check | tee check.txt
    grep -q 'is_cuda_build: True' check.txt
    grep -q 'loss, XLA *ok' check.txt
    PATH=/none env/bin/pytest -q -p no:cacheprovider "$root"/tests/native/test_raw_ops.py \
      "$root"/tests/integration/test_cases.py
  done
}

# glibc 2.28 and GCC 7's libstdc++ are the oldest that the wheel's tag promises to work with.
old_glibc() {
  python_for linux-64
  install_for manylinux_2_28_x86_64 'tensorflow-cpu==2.20.*' --platform manylinux_2_27_x86_64 \
    --platform manylinux2014_x86_64
  local glibc=$cache/gcc-64/x86_64-conda-linux-gnu/sysroot/lib64
  # The loader would otherwise take conda's own, newer libstdc++ from Python's search path.
  local python=(env PATH=/none PYTHONPATH=site "$glibc/ld-linux-x86-64.so.2" --inhibit-rpath ''
    --library-path "$glibc:$cache/old-runtime/lib:$cache/python-linux-64/lib" "$cache/python-linux-64/bin/python3.11")
  "${python[@]}" -c 'import os, tf_ctc_ops; tf_ctc_ops.ctc_loss
assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.28"
assert "libstdc++.so.6.0.24" in open("/proc/self/maps").read()'
  run_tests "${python[@]}"
  "${python[@]}" -m tf_ctc_ops check | grep 'loss, XLA *ok'
}

qemu() {
  python_for linux-aarch64 libstdcxx
  install_for manylinux_2_28_aarch64
  run_tests env PATH=/none PYTHONPATH=site "$(command -v qemu-aarch64)" \
    -L "$cache/gcc-aarch64/aarch64-conda-linux-gnu/sysroot" "$cache/python-linux-aarch64/bin/python3.11"
}

windows() {
  python_for win-64
  # NumPy 2 calls functions that Wine 8 lacks. pip leaves out colorama, since it runs on Linux.
  install_for win_amd64 'numpy==1.26.*' colorama
  export WINEPREFIX=$work/wine WINEDEBUG=-all
  # Python needs a pipe for each of its standard streams there.
  run_tests env PYTHONPATH=site wine "$cache/python-win-64/python.exe" < <(true) 2>&1 | cat
  wineserver --wait
}

for wheel in "$wheels"/*.whl; do
  echo "$(basename "$wheel"): $(stat -c %s "$wheel") bytes"
  (($(stat -c %s "$wheel") <= 15000000))
done
(($#)) || set -- native old_glibc qemu windows
for place; do
  echo "== $place"
  case $place in
    native | old_glibc | qemu | windows) "$place" ;;
    *) echo "unknown place: $place" >&2 && exit 2 ;;
  esac
done
