// Runs the steps of the transcript aligner on one row.
#ifndef TESTS_NATIVE_TRANSCRIPT_FIXTURE_H_
#define TESTS_NATIVE_TRANSCRIPT_FIXTURE_H_

#include <vector>

#include "cc/aligner/aligner.h"
#include "tests/native/testing.h"

namespace tf_ctc::testing {

inline FramesView RowOf(const std::vector<float>& values, int64_t classes) {
  const int64_t frames = values.size() / classes;
  return {{DType::kFloat32, 1, frames, classes, false},
          reinterpret_cast<const char*>(values.data())};
}

// Aligns a row, and checks what must hold for any input.
inline aligner::Timings AlignAndCheck(const std::vector<float>& values,
                                      const WrittenText& text,
                                      const aligner::TokenLetters& tokens) {
  const FramesView row = RowOf(values, tokens.size());
  const aligner::Timings timings =
      AlignTexts({row}, {text}, tokens, InputKind::kLogits, {})[0];
  CHECK(timings.words.size() == text.words.size());
  CHECK(timings.sentences.size() == text.sentences.size());
  for (const auto* list :
       {&timings.words, &timings.sentences, &timings.extras}) {
    int32_t earliest = 0;
    for (const aligner::Timing& timing : *list) {
      CHECK(!(timing.confidence < 0 || timing.confidence > 1));
      if (!timing.spoken()) {
        CHECK(timing.end == -1 && !(timing.confidence > 0));
        continue;
      }
      CHECK(earliest <= timing.start && timing.start < timing.end &&
            timing.end <= row.frames);
      earliest = timing.start;
    }
  }
  int32_t end = 0;
  for (const aligner::PlacedToken& token : timings.tokens) {
    CHECK(end <= token.start && token.start < token.end &&
          token.end <= row.frames);
    end = token.end;
  }
  return timings;
}

}  // namespace tf_ctc::testing

#endif  // TESTS_NATIVE_TRANSCRIPT_FIXTURE_H_
