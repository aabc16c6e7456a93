#!/usr/bin/env bash
# Runs the TensorFlow-free C++ tests under ASan, UBSan and TSan, and then each fuzz
# target for the seconds given (10 by default). Needs CMake, Ninja, and clang with its runtimes.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:-10}
out=${TF_CTC_OPS_CACHE:-$PWD/.cache}/sanitize
targets=(arguments stream_state tables arpa kenlm transcript pattern decoder_file)

build() {
  local kind=$1 flags=$2
  shift 2
  cmake -G Ninja -B "$out/$kind" --log-level=WARNING -DTF_CTC_LOSS=ON -DTF_CTC_TESTS=ON \
    -DCMAKE_CXX_COMPILER="${CLANG:-clang++}" -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_CXX_FLAGS="-O1 -gline-tables-only $flags" >/dev/null
  cmake --build "$out/$kind" --parallel "$(nproc)" --target "$@" -- --quiet
}

build address "-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all" \
  cpu_test text_test transcript_test "${targets[@]/#/fuzz_}"
build thread -fsanitize=thread cpu_test text_test
# TSan cannot cope with every kernel's address randomisation.
printf '%s\n' "$out"/{address,thread}/tests/{cpu,text}_test "$out/address/tests/transcript_test" |
  xargs -n 1 -P "$(nproc)" setarch "$(uname -m)" --addr-no-randomize

fuzz() {
  local corpus=$out/corpus/$1 bytes=2048
  mkdir -p "$corpus"
  [[ $1 != arpa ]] || cp tests/support/tiny.arpa "$corpus"
  [[ $1 != kenlm ]] || { cp tests/support/kenlm_files/*.bin "$corpus" && bytes=12000; }
  if ! "$out/address/tests/fuzz_$1" -max_total_time="$seconds" -timeout=60 -max_len="$bytes" \
    -artifact_prefix="$out/" "$corpus" &>"$out/$1.log"; then
    tail -n 60 "$out/$1.log"
    return 1
  fi
  echo "$1: $(tail -n 1 "$out/$1.log")"
}
export -f fuzz
export out seconds
printf '%s\n' "${targets[@]}" | xargs -n 1 -P "$(nproc)" bash -c 'fuzz "$0"'
