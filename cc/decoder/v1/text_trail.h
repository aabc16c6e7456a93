// The trail of a beam that scores text and keeps time.
#ifndef CC_DECODER_V1_TEXT_TRAIL_H_
#define CC_DECODER_V1_TEXT_TRAIL_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "cc/core/hash.h"
#include "cc/decoder/hash_slots.h"
#include "cc/decoder/path_log.h"
#include "cc/labels/trail.h"
#include "cc/decoder/v1/text_scorer.h"

namespace tf_ctc::cpu::v1 {

// All that the trail knows of a prefix: a plain value without padding. Hashes
// stand for label sequences, so that a stream resumes without reading its past.
struct TextMark {
  PathEntry LastToken(const Path& path) const { return path.LastToken(last); }
  const Path& BestPath() const {
    return to_label.score > to_blank.score ? to_label : to_blank;
  }

  uint64_t labels_hash;
  uint64_t parent_hash;
  uint64_t future_key;
  int32_t last;
  int32_t favored;  // Whether that label took a hotword further.
  double bias;
  double reach;
  Path to_blank;
  Path to_label;
  TextState text;
};

// See trail.h for the calls.
//
// Prefixes that differ only further back than the scorer looks keep their order
// for good. Left alone, their combinations would fill the beam on long input,
// so a pruned search keeps only the best `top_paths` of each such group.
class TextTrail {
 public:
  TextTrail(const TextScorer& scorer, int32_t blank, int32_t top_paths)
      : scorer_(scorer), blank_(blank), top_paths_(top_paths) {}

  bool biased() const { return scorer_.active(); }
  bool restricts() const { return scorer_.restricts(); }
  double Reach() const { return reach_; }
  double Reach(int32_t place) const { return marks_[place].reach; }
  double Leeway() const { return scorer_.hotwords().largest_boost(); }
  bool Favored(int32_t place) const { return marks_[place].favored; }
  double Gain(int32_t place, int32_t c, bool if_favored) const;
  double GainOverParent(int32_t place, int32_t parent) const {
    return marks_[place].bias - marks_[parent].bias;
  }

  void Begin();

  int32_t ParentPlace(int32_t place) const {
    return places_.Get(marks_[place].parent_hash);
  }

  void AddBlank();
  void BeginCommit(int32_t count, bool pruned);
  bool Carry(int32_t place, int32_t parent, const FrameScores& scores);
  bool Extend(int32_t place, int32_t c, double score);
  void EndCommit();
  void EndFrame() { ++frame_; }

  // Before each frame: the probability of its best class.
  void set_peak_probability(float value) { peak_probability_ = value; }

  int32_t blank() const { return blank_; }
  int32_t frames() const { return frame_; }
  const std::vector<TextMark>& marks() const { return marks_; }
  PathLog& log() { return log_; }

  // Sets a mark's bias and reach from its text state.
  void Rate(TextMark* mark) const;

  // Continues from the marks of an earlier trail, whose log is in place.
  void Resume(const std::vector<TextMark>& marks, int32_t frames);

 private:
  float Probability(double score) const {
    return peak_probability_ *
           (score == 0 ? 1 : std::exp(static_cast<float>(score)));
  }
  static const Path& PathBefore(const TextMark& parent, int32_t c) {
    return parent.last == c ? parent.to_blank : parent.BestPath();
  }
  Path StartToken(const TextMark& parent, int32_t c, double score);
  bool IsRedundant(const TextMark& mark);
  void Index();

  const TextScorer& scorer_;
  const int32_t blank_;
  const int32_t top_paths_;

  std::vector<TextMark> marks_;
  HashSlots places_;  // By `labels_hash`.
  PathLog log_;
  double reach_ = 0;
  int32_t frame_ = 0;
  float peak_probability_ = 1;

  // Only within a commit.
  std::vector<TextMark> next_;
  HashSlots groups_;
  bool drops_redundant_ = false;
};

}  // namespace tf_ctc::cpu::v1

#endif  // CC_DECODER_V1_TEXT_TRAIL_H_
