// The entry points of Python's PrefixScorer. The prefixes are packed strings,
// each of which is an array of int32 labels.

#include <mutex>

#include "cc/capi/entry_points.h"
#include "cc/prefix/prefix_scorer.h"

namespace tf_ctc::capi {
namespace {

struct Scorer : Object {
  std::mutex mutex;
  prefix::PrefixScorer value;
};

std::vector<prefix::PrefixScorer::Labels> PrefixesOf(Bytes packed) {
  std::vector<prefix::PrefixScorer::Labels> prefixes;
  for (const std::string_view labels : UnpackStrings(packed))
    prefixes.emplace_back(labels);
  return prefixes;
}

}  // namespace

// The frames must outlive the scorer.
CTC_EXPORT Scorer* TfCtcPrivateNewPrefixScorer(const tf_ctc_frames* row,
                                               InputKind kind, int64_t blank) {
  return New<Scorer>([&](Scorer* scorer) {
    FramesView frames;
    CTC_RETURN_IF_ERROR(ReadFrames(*row, &frames));
    return scorer->value.Open(frames, kind, blank);
  });
}

CTC_EXPORT tf_ctc_status TfCtcPrivateExtendPrefixes(Scorer* scorer,
                                                    Bytes prefixes,
                                                    const int32_t* candidates,
                                                    int64_t count,
                                                    double* scores) {
  return Try([&] {
    const std::lock_guard lock(scorer->mutex);
    return scorer->value.Extend(PrefixesOf(prefixes), candidates, count,
                                scores);
  });
}

CTC_EXPORT tf_ctc_status TfCtcPrivateFinishPrefixes(Scorer* scorer,
                                                    Bytes prefixes,
                                                    double* scores) {
  return Try([&] {
    const std::lock_guard lock(scorer->mutex);
    return scorer->value.Finish(PrefixesOf(prefixes), scores);
  });
}

}  // namespace tf_ctc::capi
