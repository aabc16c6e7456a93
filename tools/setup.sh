#!/usr/bin/env bash
# Makes .venv, builds the native files in .cache/build, and installs the checkout
# there in editable form. The argument lists extras, as in "test,lint".
set -euo pipefail
cd "$(dirname "$0")/.."
extras=${1:-examples}

[[ -x .venv/bin/pip ]] || "${PYTHON:-python3}" -m venv .venv
PATH=$PWD/.venv/bin:$PATH
# The build's tools stay in .venv, so that tools/test.sh can go on with the same build.
needs=('scikit-build-core>=1.2,<2')
if ! python tools/packaging/find_tensorflow.py &>/dev/null; then
  echo "Installing TensorFlow into .venv" >&2
  needs+=('tensorflow==2.22.*')
fi
pip install --quiet --no-compile "${needs[@]}"
# CMake and Ninja are installed only where `pip install .` would do so too. Both share the build
# folder, and another release of Ninja would compile everything in it again.
lacking=$(python -c 'from scikit_build_core import build; print(*build.get_requires_for_build_wheel())')
[[ -z $lacking ]] || xargs pip install --quiet --no-compile <<<"$lacking"

echo "Building. The first time, this takes a few minutes." >&2
pip install --quiet --no-compile --no-build-isolation --editable ".[$extras]"
