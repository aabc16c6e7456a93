// The entry points of the search for phrases, which belongs to an aligner.

#include "cc/spotter/spotter.h"

#include "cc/capi/aligner.h"
#include "cc/core/emissions.h"

namespace tf_ctc::capi {

CTC_EXPORT tf_ctc_result* tf_ctc_find_batch(
    const tf_ctc_aligner* aligner, const tf_ctc_frames* rows, size_t count,
    const char* const* phrases, size_t phrase_count, float min_confidence,
    const tf_ctc_control* control) {
  return New<tf_ctc_result>([&](tf_ctc_result* result) {
    CTC_RETURN_IF_ERROR(NotNull(aligner));
    if (!(min_confidence >= 0 && min_confidence <= 1))
      return InvalidArgument("min_confidence is ", min_confidence,
                             ", but must be between 0 and 1");
    std::vector<FramesView> frames(count);
    for (size_t i = 0; i < count; ++i) {
      CTC_RETURN_IF_ERROR(NotNull(rows));
      CTC_RETURN_IF_ERROR(ReadFrames(rows[i], &frames[i]));
      CTC_RETURN_IF_ERROR(
          InRow(i, count, CheckRow(frames[i], aligner->forms->size())));
    }
    std::vector<std::string_view> texts;
    for (size_t i = 0; i < phrase_count; ++i) {
      CTC_RETURN_IF_ERROR(NotNull(phrases && phrases[i]));
      texts.push_back(result->Keep(phrases[i]));
    }
    for (const std::vector<spotter::Hit>& hits :
         FindPhrases(frames, texts, min_confidence, *aligner->forms,
                     aligner->input_kind, PoolFor(control))) {
      std::vector<tf_ctc_span> spans;
      for (const auto& [phrase, start, end, confidence] : hits)
        spans.push_back({texts[phrase].data(), texts[phrase].size(), start, end,
                         confidence, phrase});
      result->hits.push_back(result->Keep(std::move(spans)));
    }
    return Status();
  });
}

CTC_EXPORT tf_ctc_result* tf_ctc_find(const tf_ctc_aligner* aligner,
                                      const float* logits, int64_t frames,
                                      int64_t classes, const char* phrase,
                                      float min_confidence) {
  const tf_ctc_frames row = {logits, frames, classes, TF_CTC_FLOAT32};
  return tf_ctc_find_batch(aligner, &row, 1, &phrase, 1, min_confidence,
                           nullptr);
}

}  // namespace tf_ctc::capi
