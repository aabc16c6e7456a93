#include "cc/spotter/sparse_frames.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cc/simd/frame_reader.h"
#include "cc/spotter/constants.h"

namespace tf_ctc::spotter {

template <class Real>
void SparseFrames::Read(const FramesView& values, InputKind kind,
                        const TokenForms& tokens, const cpu::ThreadPool& pool) {
  const Emissions row = {values, {static_cast<int32_t>(values.frames)}, 0};
  cpu::FrameReader<Real> reader(row, 0, kind);
  const auto select = cpu::ActiveKernels().in<Real>().select_classes;
  const Real least_odds = std::exp(-kLikelyWithin);
  std::vector<int32_t> selected(values.classes);
  int32_t previous_best = -1;
  bool was_idle = false;
  for (int32_t t = 0; t < values.frames; ++t) {
    pool.ThrowIfStopped();
    const cpu::FrameSummary<Real>& summary = reader.Next();
    const Real peak = summary.peak.value;
    const int32_t best = summary.peak.index;
    const bool is_probs = summary.kind == InputKind::kProbs;
    int32_t count = 0;
    if (std::isfinite(peak) && (!is_probs || peak > 0) &&
        !summary.PrefersNoClass(values.classes)) {
      // The softmax's sum often shows that no other class is likely.
      const bool is_alone =
          summary.kind != InputKind::kLogProbs && summary.sum < 1 + least_odds;
      selected[0] = best;
      count = is_alone
                  ? 1
                  : select(summary.values, values.classes,
                           is_probs ? peak * least_odds : peak - kLikelyWithin,
                           selected.data());
    }
    const bool is_silent = count == 0 || tokens[best].is_blank;
    const bool is_new =
        std::exchange(previous_best, is_silent ? -1 : best) != best;
    const bool is_idle = is_silent && count <= 1;
    if (std::exchange(was_idle, is_idle) && is_idle) continue;
    Frame frame = {t, uint32_t(likely.size()), float(is_idle), 0, 0, 0,
                   0, is_new && !is_silent,    is_silent};
    if (count > kMostLikely) {
      std::nth_element(&selected[0], &selected[kMostLikely],
                       &selected[0] + count, [&](int32_t a, int32_t b) {
                         return std::pair(summary.values[a], b) >
                                std::pair(summary.values[b], a);
                       });
      count = kMostLikely;
    }
    const float scale = is_idle ? 0 : std::min(summary.PeakProbability(), 1.f);
    for (int32_t i = 0; i < count && !is_idle; ++i) {
      const int32_t c = selected[i];
      const float odds = c == best  ? 1
                         : is_probs ? summary.values[c] / peak
                                    : std::exp(float(summary.values[c] - peak));
      const float probability = scale * odds;
      const TokenForms::Token& token = tokens[c];
      frame.blank += probability * token.is_blank;
      frame.pause += probability * token.is_pause;
      frame.starts_word_after += probability * token.starts_word_after;
      frame.ends_word_before += probability * token.ends_word_before;
      if (token.has_core) likely.push_back({c, probability});
    }
    frames.push_back(frame);
  }
}

SparseFrames::SparseFrames(const FramesView& values, InputKind kind,
                           const TokenForms& tokens,
                           const cpu::ThreadPool& pool) {
  frames.reserve(values.frames + 1);
  values.dtype == DType::kFloat64 ? Read<double>(values, kind, tokens, pool)
                                  : Read<float>(values, kind, tokens, pool);
  if (likely.size() > UINT32_MAX) throw std::bad_alloc();
  frames.push_back({int32_t(values.frames), uint32_t(likely.size()), 0, 0, 0, 1,
                    1, false, true});
  for (size_t i = frames.size() - 1; i-- > 0;) {
    frames[i].word_ends = std::min(
        frames[i].ends_word_before + frames[i].blank * frames[i + 1].word_ends,
        1.f);
  }
}

}  // namespace tf_ctc::spotter
