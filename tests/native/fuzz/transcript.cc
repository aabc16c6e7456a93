// Any text, a few arbitrary tokens, and frames that partly speak the text. The
// text is aligned, and its pieces are searched for.

#include <fuzzer/FuzzedDataProvider.h>

#include <string>

#include "cc/spotter/spotter.h"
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
  std::vector<std::string_view> phrases;
  for (size_t i = 0; i < written.size() && phrases.size() < 50; i += 7)
    phrases.push_back(std::string_view(written).substr(i, i % 23));
  const FramesView row = testing::RowOf(values, spellings.size());
  const auto hits =
      spotter::FindPhrases({row}, phrases, 0, spotter::TokenForms(spellings),
                           InputKind::kLogits, {});
  for (const spotter::Hit& hit : hits[0]) {
    CHECK(0 <= hit.start && hit.start < hit.end && hit.end <= row.frames);
    CHECK(0 <= hit.confidence && hit.confidence <= 1);
  }
  return 0;
}
