#!/usr/bin/env bash
# Runs the TensorFlow-free C++ tests under ASan, UBSan and TSan, and then each fuzz
# target for the seconds given (10 by default). Needs Ninja, and clang with its runtimes.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:-10}
out=${TF_CTC_OPS_CACHE:-$PWD/.cache}/sanitize
targets=(arguments stream_state tables arpa kenlm transcript pattern decoder_file)

build() {
  local kind=$1 flags=$2
  shift 2
  CXX=${CLANG:-clang++} python3 -B tools/packaging/build_native_tests.py "$out/$kind" "$@" \
    --flags="-O1 -gline-tables-only $flags"
}

build address "-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all" \
  cpu_test text_test transcript_test "${targets[@]/#/fuzz/}"
build thread -fsanitize=thread cpu_test text_test
# TSan cannot cope with every kernel's address randomisation.
printf '%s\n' "$out"/{address,thread}/{cpu,text}_test "$out/address/transcript_test" |
  xargs -n 1 -P "$(nproc)" setarch "$(uname -m)" --addr-no-randomize

fuzz() {
  local corpus=$out/corpus/$1 bytes=2048
  mkdir -p "$corpus"
  [[ $1 != arpa ]] || cp tests/support/tiny.arpa "$corpus"
  [[ $1 != kenlm ]] || { cp tests/support/kenlm_files/*.bin "$corpus" && bytes=12000; }
  if ! "$out/address/fuzz_$1" -max_total_time="$seconds" -timeout=60 -max_len="$bytes" \
    -artifact_prefix="$out/" "$corpus" &>"$out/$1.log"; then
    tail -n 60 "$out/$1.log"
    return 1
  fi
  echo "$1: $(tail -n 1 "$out/$1.log")"
}
export -f fuzz
export out seconds
printf '%s\n' "${targets[@]}" | xargs -n 1 -P "$(nproc)" bash -c 'fuzz "$0"'
