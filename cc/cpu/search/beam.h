// The prefix beam search, one frame at a time.
#ifndef CC_CPU_SEARCH_BEAM_H_
#define CC_CPU_SEARCH_BEAM_H_

#include <cstdint>
#include <vector>

#include "cc/core/decoding.h"
#include "cc/cpu/search/log_add.h"
#include "cc/cpu/search/trail.h"
#include "cc/cpu/simd/kernels.h"

namespace tf_ctc::cpu {

// Each step gives what extending every prefix by every class, merging by sum
// and keeping the best would give, without visiting what cannot be kept.
// `Trail` is LabelTrail or TextTrail; see trail.h.
template <class Real, class Trail>
class Beam {
 public:
  Beam(const BeamOptions& options, int32_t classes, int32_t blank, Trail trail);

  void Begin();

  // Continues from at most `beam_width` prefixes, which the trail holds too.
  void Resume(const std::vector<PrefixScores>& prefixes);

  // The frame's peak must be finite.
  void Step(const FrameSummary<Real>& frame);

  // Best first.
  std::vector<PrefixScores> Prefixes() const {
    return {prefixes_.begin(), prefixes_.begin() + size_};
  }

  Trail& trail() { return trail_; }

 private:
  using Prefix = PrefixScores;

  // A prefix's children that are in the beam too, as a linked list of places.
  struct Family {
    int32_t first_child;
    int32_t next_sibling;
    int32_t parent;  // If it adds to the prefix in this frame.
  };

  // The prefix at `source`, extended by `ranked_[rank - 1]` or, at rank 0, not.
  struct Candidate {
    bool operator<(const Candidate& other) const {  // Better comes first.
      if (score != other.score) return score > other.score;
      return rank != other.rank ? rank < other.rank : source < other.source;
    }

    double score;
    int32_t rank;
    int32_t source;
  };

  void Search();
  double Score(int32_t c, bool favored) const;
  FrameScores ScoresFor(int32_t place) const;
  int32_t SelectAbove(double score);
  void AddBlank();
  void CarryPrefixes();
  void ExtendByOtherClasses(int32_t selected);
  bool Extend(int32_t c);
  bool HasChild(int32_t place, int32_t c) const;
  void MergeRun(int32_t count);
  void RaiseBar();
  void Commit();

  const BeamOptions options_;
  const int32_t width_;
  const int32_t classes_;
  const int32_t blank_;
  const double lowest_score_;          // Of a class that is not skipped,
  const double lowest_favored_score_;  // and of one that the trail favors.
  const TypedKernels<Real>& kernels_;
  const LogAdder& log_add_;

  Trail trail_;
  std::vector<Prefix> prefixes_;  // The first `size_`, best first.
  int32_t size_ = 0;
  bool all_end_in_blank_ = false;

  // Only within a step.
  FrameSummary<Real> frame_ = {};
  double blank_score_ = 0;
  Candidate bar_ = {};  // What a candidate has to beat.
  std::vector<Prefix> carried_;
  std::vector<Prefix> next_;
  std::vector<Family> families_;
  std::vector<Candidate> candidates_;  // The first `kept_`, best first.
  int32_t kept_ = 0;
  std::vector<Candidate> run_;  // One class's extensions.
  std::vector<int32_t> selected_;
  std::vector<int32_t> ranked_;
};

}  // namespace tf_ctc::cpu

#endif  // CC_CPU_SEARCH_BEAM_H_
