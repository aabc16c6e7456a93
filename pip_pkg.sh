#!/usr/bin/env bash
# Builds the wheel with Bazel, into the given folder or dist/.
#
# It is for the TensorFlow of $PYTHON or, without that, of the active environment,
# .venv or python3. If none has TensorFlow, tools/setup.sh makes .venv.
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)
destination=$(realpath -m "${1:-$root/dist}")

if [[ -z ${PYTHON:-} ]]; then
  for PYTHON in "${VIRTUAL_ENV:-$root/.venv}/bin/python" python3 ""; do
    if "$PYTHON" "$root/tools/packaging/find_tensorflow.py" &>/dev/null; then break; fi
  done
  [[ -n $PYTHON ]] || "$root/tools/setup.sh"
fi
PYTHON=$("${PYTHON:-$root/.venv/bin/python}" -c 'import sys; print(sys.executable)')
export PYTHON

cd "$root"
tools/bazel.sh build //:native_files
TF_CTC_OPS_FROM_BAZEL=1 "$PYTHON" -m pip wheel --no-deps --wheel-dir "$destination" .
