#!/usr/bin/env bash
# Sets everything up, then runs the C++ and Python tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
tools/setup.sh test
PYTHON=$PWD/.venv/bin/python tools/bazel.sh test //tests/...
exec .venv/bin/pytest --numprocesses 2 --dist loadfile "$@"
