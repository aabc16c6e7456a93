#!/usr/bin/env bash
# Sets everything up, then runs the C, C++ and Python tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
tools/setup.sh test
PATH=$PWD/.venv/bin:$PATH
cmake -B .cache/build -DTF_CTC_TESTS=ON --log-level=WARNING >/dev/null
cmake --build .cache/build
ctest --test-dir .cache/build --output-on-failure --parallel 2
exec pytest --numprocesses 2 --dist worksteal "$@"
