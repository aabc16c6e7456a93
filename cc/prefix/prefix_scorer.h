// CTC's prefix scores (Graves, 2008), for decoding beside an attention model.
//
// For a prefix g, let all[t] be the probability that the first t frames spell
// exactly g, and blank[t] the part of it whose last frame is a blank. The
// labels begin with g and then c if some frame t starts c right after g, so
//
//   P(g c ...) = the sum over t of all[t] * p[t][c].
//
// If c repeats the last label of g, blank[t] takes the place of all[t].
//
// Only the prefixes need a recurrence, which runs on logarithms and so has no
// limit to its range. A candidate costs just that sum, which runs on plain
// numbers, over the frames where all[t] is not negligible. A sum that comes out
// too small to be trusted is repeated on logarithms, over all frames.
#ifndef CC_PREFIX_PREFIX_SCORER_H_
#define CC_PREFIX_PREFIX_SCORER_H_

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "cc/core/loss_problem.h"
#include "cc/core/span.h"
#include "cc/core/status.h"

namespace tf_ctc::prefix {

// It is for one thread at a time.
class PrefixScorer {
 public:
  using Labels = Span<int32_t>;

  // `values` has one row, and must outlive the scorer.
  Status Open(const FramesView& values, InputKind kind, int64_t blank);

  // Writes `count` log-probabilities for each prefix. `candidates` has that
  // many for each, or is null for all classes. The blank scores -inf.
  Status Extend(const std::vector<Labels>& prefixes, const int32_t* candidates,
                int64_t count, double* scores);

  // Writes the log-probability that the labels are exactly each prefix.
  Status Finish(const std::vector<Labels>& prefixes, double* scores);

 private:
  // These are all[t] and blank[t] as logarithms, for t from 0 to T.
  struct Forward {
    std::vector<double> all, blank;
    int32_t last;
  };
  using Cache = std::unordered_map<uint64_t, std::shared_ptr<const Forward>>;

  struct Frame {
    double
        log_shift;  // What turns a value, or its log, into a log-probability.
    double log_peak, log_blank;
    bool is_probs;
  };

  double LogProb(int64_t t, int32_t c) const;
  Status Prepare(const std::vector<Labels>& prefixes);
  std::shared_ptr<const Forward> ForwardOf(Labels prefix);
  std::shared_ptr<const Forward> Append(const Forward& parent, int32_t c) const;
  double ScoreOnLogarithms(const Forward& forward, int32_t c) const;
  void Score(const Forward& forward, const int32_t* candidates, int64_t count,
             double* scores);

  FramesView values_;
  int32_t blank_ = 0;
  std::vector<Frame> frames_;
  // [T, C]: each class's probability over that of its frame's best.
  std::unique_ptr<double[]> odds_;
  std::shared_ptr<const Forward> empty_;
  // The prefixes of recent calls, by their hashes. When the first is full, it
  // replaces the second.
  Cache recent_, earlier_;
  std::vector<double> weights_;
};

}  // namespace tf_ctc::prefix

#endif  // CC_PREFIX_PREFIX_SCORER_H_
