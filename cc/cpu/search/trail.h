// A Beam ranks prefixes. Its trail knows what they are, and what is added to
// their scores. Both number the prefixes by place, best first.
//
//   Begin()                     holds the empty prefix alone
//   ParentPlace(place)          where the prefix without its last label is
//   biased()                    whether any gain is other than 0
//   restricts()                 whether a gain can be -inf
//   Leeway()                    how much wider the thresholds are for labels
//   Favored(place)              that the trail favors, as this last one
//   Gain(place, c, if_favored)  what extending by `c` adds to the bias
//   GainOverParent(place, p)    what the last label added
//   Reach(place), Reach()       bounds on Gain, for one prefix and for all
//   AddBlank()                  a frame that allows only the blank; may be
//                               left out right after another
//   BeginCommit(count, pruned)  at most `count` prefixes follow, best first:
//   Carry(place, p, scores)     an old one, or
//   Extend(place, c, score)     a new one. False drops it, only if `pruned`
//   EndCommit()
//   EndFrame()                  after every frame
#ifndef CC_CPU_SEARCH_TRAIL_H_
#define CC_CPU_SEARCH_TRAIL_H_

#include <cstdint>
#include <limits>

namespace tf_ctc::cpu {

inline constexpr int32_t kNoPlace = -1;
inline constexpr double kImpossible = -std::numeric_limits<double>::infinity();

// Of the blank and of a prefix's last label, relative to the frame's peak.
struct FrameScores {
  double blank;
  double label;
};

// Log-probabilities relative to the frames' peaks, plus the trail's bias.
struct PrefixScores {
  double total;
  double blank;  // The part of the total that ends in a blank,
  double label;  // and the rest.
  int64_t last;  // The last label, or the blank if there is none.
};

}  // namespace tf_ctc::cpu

#endif  // CC_CPU_SEARCH_TRAIL_H_
