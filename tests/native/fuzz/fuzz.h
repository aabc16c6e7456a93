// What the libFuzzer targets share.
#ifndef TESTS_NATIVE_FUZZ_FUZZ_H_
#define TESTS_NATIVE_FUZZ_FUZZ_H_

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <string>

#include "tests/native/text_fixture.h"

namespace tf_ctc::testing {

// Corrupts valid bytes in a few places. Starting from nothing, a fuzzer would
// never find a format's magic numbers.
inline void Edit(FuzzedDataProvider* input, std::string* bytes) {
  for (int edits = input->ConsumeIntegralInRange(0, 6); edits > 0; --edits) {
    if (bytes->empty()) return;
    const size_t at =
        input->ConsumeIntegralInRange<size_t>(0, bytes->size() - 1);
    const std::string patch =
        input->ConsumeBytesAsString(input->ConsumeIntegralInRange(1, 8));
    patch.copy(&(*bytes)[at], bytes->size() - at);
  }
  if (input->ConsumeIntegralInRange(0, 15) == 1) {
    bytes->resize(input->ConsumeIntegralInRange<size_t>(0, bytes->size()));
    bytes->shrink_to_fit();
  }
}

// Reads and advances the streams. Errors are acceptable; crashes and hangs are
// not.
inline void Decode(const TextFixture& fixture, std::vector<Stream> streams,
                   int frames) {
  static const Batch batch = TextFixture::Speech(1, 1, 200);
  Emissions emissions = batch.Problem();
  emissions.lengths[0] = frames;
  std::vector<decoder::Transcript> transcripts;
  (void)fixture.Read(streams, &transcripts);
  for (const bool force : {false, true}) {
    if (!fixture.Commit(force, &streams, &transcripts).ok()) return;
    if (fixture.Step(emissions, &streams).ok())
      (void)fixture.Read(streams, &transcripts);
  }
}

}  // namespace tf_ctc::testing

#endif  // TESTS_NATIVE_FUZZ_FUZZ_H_
