// Any text, a few arbitrary tokens, and frames that partly speak the text.

#include <fuzzer/FuzzedDataProvider.h>

#include <string>

#include "tests/native/transcript_fixture.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tf_ctc;
  FuzzedDataProvider input(data, size);
  const std::string own[] = {input.ConsumeRandomLengthString(6),
                             input.ConsumeRandomLengthString(6)};
  const Spellings spellings = {"",  " ",   ",",  "a",    "b",    "c",
                               "d", " ab", "語", "語語", own[0], own[1]};
  const aligner::TokenLetters tokens(spellings);
  std::vector<float> values;
  const auto speak = [&](size_t token, float value) {
    values.resize(values.size() + spellings.size());
    values[values.size() - spellings.size() + token] = value;
  };
  std::string written;
  while (input.remaining_bytes() > 0 && values.size() < 20000) {
    const int kind = input.ConsumeIntegralInRange(0, 6);
    const size_t token = input.ConsumeIntegralInRange<size_t>(0, 11);
    if (kind == 0) {
      written += input.ConsumeRandomLengthString(12);
    } else if (kind == 1) {
      written += input.PickValueInArray({". ", " 47 ", " - ", "「", "\n\n"});
    } else if (kind == 2) {
      speak(token, input.PickValueInArray<float>({-INFINITY, 1e38, 1, 0, 3}));
    } else {
      // Long runs give the corridor anchors, and gaps between them.
      uint32_t seed = input.ConsumeIntegral<uint8_t>();
      for (size_t i = 0; i < 1 + token * token; ++i) {
        seed = seed * 1664525 + 1013904223;
        const size_t next = (seed >> 16) % spellings.size();
        if (kind != 3) written += spellings[next];
        if (kind != 4) speak(next, 9);
      }
    }
  }
  WrittenText text;
  if (text.Add(written, size % 5 == 0).ok())
    testing::AlignAndCheck(values, text, tokens);
  return 0;
}
