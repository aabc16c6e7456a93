#include "cc/prefix/prefix_scorer.h"

#include <algorithm>
#include <cmath>

#include "cc/core/decoding.h"
#include "cc/core/emissions.h"
#include "cc/core/hash.h"
#include "cc/labels/log_add.h"
#include "cc/simd/frame_reader.h"

namespace tf_ctc::prefix {
namespace {

// A frame's weight is relative to the largest. Those below the first of these
// are left out, and a sum is trusted from the second on. So each frame that is
// left out changes a trusted sum by less than 1e-17 of it.
constexpr double kLeastLogWeight = -97, kLeastTrustedSum = 1e-25;

// A caller may ask about each of its hypotheses in a call of its own.
constexpr size_t kLeastCached = 128;

}  // namespace

Status PrefixScorer::Open(const FramesView& values, InputKind kind,
                          int64_t blank) {
  CTC_RETURN_IF_ERROR(CheckRow(values, values.classes));
  if (blank < 0 || blank >= values.classes)
    return InvalidArgument("blank_index ", blank, " is out of range for ",
                           values.classes, " classes");
  values_ = values;
  blank_ = blank;
  odds_.reset(new double[values.frames * values.classes]);
  const Emissions row = {values, {static_cast<int32_t>(values.frames)}, 0};
  cpu::FrameReader<double> reader(row, 0, kind);
  Forward empty = {{0}, {}, blank_};
  for (int64_t t = 0; t < values.frames; ++t) {
    const cpu::FrameSummary<double>& frame = reader.Next();
    const double peak = frame.peak.value;
    if (!std::isfinite(frame.LogPeak()))
      return InvalidArgument("frame ", t,
                             " has NaN, +inf, or no possible class");
    const bool is_probs = frame.kind == InputKind::kProbs;
    const double log_shift = is_probs ? -std::log(frame.scale)
                             : frame.kind == InputKind::kLogits
                                 ? -peak - std::log(frame.sum)
                                 : 0;
    frames_.push_back({log_shift, 0, 0, is_probs});
    frames_[t].log_peak = LogProb(t, frame.peak.index);
    frames_[t].log_blank = LogProb(t, blank_);
    empty.all.push_back(empty.all[t] + frames_[t].log_blank);
    double* const odds = &odds_[t * values.classes];
    if (is_probs) {
      for (int64_t c = 0; c < values.classes; ++c)
        odds[c] = frame.values[c] / peak;
    } else {
      cpu::ActiveKernels().exponentials(frame.values, values.classes, peak,
                                        odds);
    }
  }
  empty.blank = empty.all;
  empty_ = std::make_shared<Forward>(std::move(empty));
  return {};
}

double PrefixScorer::LogProb(int64_t t, int32_t c) const {
  const char* const frame = values_.at(0, t);
  const double value = values_.dtype == DType::kFloat32
                           ? reinterpret_cast<const float*>(frame)[c]
                           : LoadScalar(frame, values_.dtype, c);
  return (frames_[t].is_probs ? std::log(value) : value) + frames_[t].log_shift;
}

std::shared_ptr<const PrefixScorer::Forward> PrefixScorer::Append(
    const Forward& parent, int32_t c) const {
  const cpu::LogAdder& log_add = cpu::LogAdder::Get();
  const size_t frames = frames_.size();
  const auto forward = std::make_shared<Forward>(Forward{
      std::vector<double>(frames + 1), std::vector<double>(frames + 1), c});
  std::vector<double>&all = forward->all, &blank = forward->blank;
  // In a loop of their own, these scattered reads overlap.
  for (size_t t = 0; t < frames; ++t) all[t + 1] = LogProb(t, c);
  const std::vector<double>& before =
      c == parent.last ? parent.blank : parent.all;
  double emitting = all[0] = blank[0] = kImpossible;
  for (size_t t = 0; t < frames; ++t) {
    emitting = log_add(emitting, before[t]) + all[t + 1];
    blank[t + 1] = all[t] + frames_[t].log_blank;
    all[t + 1] = log_add(emitting, blank[t + 1]);
  }
  return forward;
}

// It starts from the longest part of the prefix that is cached.
std::shared_ptr<const PrefixScorer::Forward> PrefixScorer::ForwardOf(
    Labels prefix) {
  std::vector<uint64_t> hashes = {0};
  for (size_t i = 0; i < prefix.size(); ++i)
    hashes.push_back(Mix(hashes[i], prefix[i]));
  std::shared_ptr<const Forward> forward;
  size_t length = prefix.size();
  for (; length > 0; --length) {
    for (const Cache* cache : {&recent_, &earlier_}) {
      const auto found = cache->find(hashes[length]);
      if (found != cache->end()) forward = found->second;
    }
    if (forward) break;
  }
  if (!forward) forward = empty_;
  for (; length < prefix.size(); ++length)
    forward = Append(*forward, prefix[length]);
  return recent_[hashes.back()] = forward;
}

Status PrefixScorer::Prepare(const std::vector<Labels>& prefixes) {
  for (size_t n = 0; n < prefixes.size(); ++n) {
    for (size_t i = 0; i < prefixes[n].size(); ++i) {
      const int32_t label = prefixes[n][i];
      if (label < 0 || label >= values_.classes || label == blank_)
        return InvalidArgument("prefix ", n, " has the label ", label,
                               ", which is the blank or out of range for ",
                               values_.classes, " classes");
    }
  }
  if (recent_.size() >= std::max(kLeastCached, 2 * prefixes.size())) {
    earlier_.swap(recent_);
    recent_.clear();
  }
  return {};
}

double PrefixScorer::ScoreOnLogarithms(const Forward& forward,
                                       int32_t c) const {
  const std::vector<double>& before =
      c == forward.last ? forward.blank : forward.all;
  double score = kImpossible;
  for (size_t t = 0; t < frames_.size(); ++t)
    score = cpu::LogAdder::Get()(score, before[t] + LogProb(t, c));
  return score;
}

void PrefixScorer::Score(const Forward& forward, const int32_t* candidates,
                         int64_t count, double* scores) {
  weights_.resize(frames_.size());
  double largest = kImpossible;
  for (size_t t = 0; t < frames_.size(); ++t)
    largest =
        std::max(largest, weights_[t] = forward.all[t] + frames_[t].log_peak);
  if (largest == kImpossible) {
    std::fill_n(scores, count, kImpossible);
    return;
  }
  size_t first = 0, end = frames_.size();
  while (weights_[first] - largest < kLeastLogWeight) ++first;
  while (weights_[end - 1] - largest < kLeastLogWeight) --end;
  const cpu::Kernels& kernels = cpu::ActiveKernels();
  kernels.exponentials(&weights_[first], end - first, largest,
                       &weights_[first]);
  kernels.sum_over_frames({&odds_[first * values_.classes], &weights_[first],
                           int64_t(end - first), values_.classes, candidates,
                           count, scores});
  for (int64_t k = 0; k < count; ++k) {
    const int32_t c = candidates ? candidates[k] : k;
    if (c == blank_) {
      scores[k] = kImpossible;
    } else if (c == forward.last || scores[k] < kLeastTrustedSum) {
      scores[k] = ScoreOnLogarithms(forward, c);
    } else {
      scores[k] = largest + std::log(scores[k]);
    }
  }
}

Status PrefixScorer::Extend(const std::vector<Labels>& prefixes,
                            const int32_t* candidates, int64_t count,
                            double* scores) {
  CTC_RETURN_IF_ERROR(Prepare(prefixes));
  for (size_t i = 0; candidates && i < prefixes.size() * count; ++i) {
    if (candidates[i] < 0 || candidates[i] >= values_.classes)
      return InvalidArgument("the candidate ", candidates[i],
                             " is out of range for ", values_.classes,
                             " classes");
  }
  for (size_t n = 0; n < prefixes.size(); ++n)
    Score(*ForwardOf(prefixes[n]),
          candidates ? candidates + n * count : nullptr, count,
          scores + n * count);
  return {};
}

Status PrefixScorer::Finish(const std::vector<Labels>& prefixes,
                            double* scores) {
  CTC_RETURN_IF_ERROR(Prepare(prefixes));
  for (const Labels prefix : prefixes)
    *scores++ = ForwardOf(prefix)->all.back();
  return {};
}

}  // namespace tf_ctc::prefix
