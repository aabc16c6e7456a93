// The prefix beam search, one frame at a time.
#ifndef CC_LABELS_BEAM_H_
#define CC_LABELS_BEAM_H_

#include <cstdint>
#include <vector>

#include "cc/core/decoding.h"
#include "cc/labels/log_add.h"
#include "cc/labels/prefix_tree.h"
#include "cc/simd/kernels.h"

namespace tf_ctc::cpu {

// A step has the same result as the textbook one, which extends every prefix by
// every class, sums the probabilities of equal prefixes and keeps the best.
// However, it never visits extensions that could not be kept.
template <class Real>
class Beam {
 public:
  Beam(const BeamOptions& options, int32_t classes, int32_t blank);

  void Begin();

  // The frame's peak must be finite.
  void Step(const FrameSummary<Real>& frame);

  int32_t size() const { return size_; }

  // The score is relative to the sum of the frames' peaks.
  Hypothesis operator[](int32_t place) const {
    return {tree_.Labels(prefixes_[place].node), prefixes_[place].total};
  }

 private:
  struct Prefix {
    double total;
    double blank;  // The part of the total from paths that end in a blank.
    double label;  // The part from paths that end in the last label.
    int32_t last;  // The last label, or the blank if there is none.
    int32_t node;  // In the tree.
  };

  // Links a prefix, by place, to its children in the beam. A
  // child is linked only if the frame allows its last label.
  struct Family {
    int32_t first_child;
    int32_t next_sibling;
  };

  // A candidate for the next beam. At rank 0 it is the prefix at place
  // `source`, unchanged. Otherwise it is that prefix extended by the class
  // `ranked_[rank - 1]`.
  struct Candidate {
    bool operator<(const Candidate& other) const {  // Better comes first.
      if (score != other.score) return score > other.score;
      return rank != other.rank ? rank < other.rank : source < other.source;
    }

    double score;
    int32_t rank;
    int32_t source;
  };

  double Score(int32_t c) const;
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
  // Classes that score below this, relative to the frame's peak, are skipped.
  const double lowest_score_;
  const TypedKernels<Real>& kernels_;
  const LogAdder& log_add_;

  PrefixTree tree_;
  std::vector<Prefix> prefixes_;  // The first `size_` are the beam, best first.
  int32_t size_ = 0;
  bool all_end_in_blank_ = false;

  // The members below are meaningful only within a step.
  FrameSummary<Real> frame_ = {};
  double blank_score_ = 0;
  Candidate bar_ = {};  // A candidate must beat this bar to be kept.
  // By place, each prefix's scores after this frame if it is not extended.
  std::vector<Prefix> carried_;
  std::vector<Prefix> next_;
  std::vector<Family> families_;
  // The first `kept_` are the best candidates so far, best first.
  std::vector<Candidate> candidates_;
  int32_t kept_ = 0;
  std::vector<Candidate> run_;  // The extensions by the current class.
  // The classes that are worth trying, and those tried so far, best first.
  std::vector<int32_t> selected_;
  std::vector<int32_t> ranked_;
};

}  // namespace tf_ctc::cpu

#endif  // CC_LABELS_BEAM_H_
