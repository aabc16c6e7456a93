#!/usr/bin/env bash
# Makes .venv, builds the native files with Bazel, and installs the checkout
# there in editable form. The argument lists extras, as in "test,lint".
set -euo pipefail
cd "$(dirname "$0")/.."
extras=${1:-examples}

[[ -x .venv/bin/pip ]] || "${PYTHON:-python3}" -m venv .venv
export PYTHON=$PWD/.venv/bin/python
if ! "$PYTHON" tools/packaging/find_tensorflow.py &>/dev/null; then
  echo "Installing TensorFlow into .venv" >&2
  "$PYTHON" -m pip install --quiet 'tensorflow==2.22.*'
fi

tools/bazel.sh build //:native_files
TF_CTC_OPS_PREBUILT=$PWD/bazel-bin "$PYTHON" -m pip install --quiet --editable ".[$extras]"
