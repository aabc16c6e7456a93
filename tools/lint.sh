#!/usr/bin/env bash
# Checks formatting, lint and types. With --fix, repairs what it can.
# Needs `tools/setup.sh lint` first, or another environment with that extra activated.
set -euo pipefail
cd "$(dirname "$0")/.."
cache=${TF_CTC_OPS_CACHE:-$PWD/.cache}
PATH=${VIRTUAL_ENV:-$PWD/.venv}/bin:$PATH:$cache/buildifier/node_modules/.bin

if ! command -v buildifier >/dev/null; then
  npm install --silent --prefix "$cache/buildifier" @bazel/buildifier@8.2.1
fi

files() { git ls-files --cached --others --exclude-standard -- "$@"; }
mapfile -t native < <(files '*.c' '*.cc' '*.cu' '*.cuh' '*.h' '*.inc')
mapfile -t starlark < <(files '*BUILD' '*WORKSPACE' '*.bzl')

if [[ ${1:-} == --fix ]]; then
  clang-format -i "${native[@]}"
  buildifier -lint=fix -warnings=-native-cc-binary,-native-cc-library,-native-cc-shared-library,-native-cc-test "${starlark[@]}"
  ruff format --quiet
  ruff check --quiet --fix
fi
ruff check
ruff format --check
clang-format --dry-run --Werror "${native[@]}"
# The build uses Bazel's native rules, so that it needs no download.
buildifier -mode=check -lint=warn -warnings=-native-cc-binary,-native-cc-library,-native-cc-shared-library,-native-cc-test "${starlark[@]}"
mypy
