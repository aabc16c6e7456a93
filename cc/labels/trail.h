// The interface between Beam and its trail.
//
// Beam ranks prefixes by score, but knows only the last label of each. Its
// trail stores the rest: LabelTrail has the label sequences, and TextTrail also
// scores their text and tracks their timing. Both sides refer to a prefix by
// its place, which is its index in the beam, best first.
//
// A trail may add a bias to each prefix's score, such as a language model's
// score. A gain is the change in bias from appending one label. A trail may
// also favor a label, as TextTrail does one that advances a hotword. A favored
// label is pruned less strictly.
//
// Suppose that the beam holds "a" at place 0 and "ab" at place 1, and that the
// next frame turns it into "ab", "ac" and "a". Beam calls:
//
//   ParentPlace(1)              // Returns 0, the place of "a".
//   Gain(0, c, false)           // Scores the candidate "ac", if biased().
//   BeginCommit(3, pruned)
//   Carry(1, 0, scores)         // "ab" moves to place 0.
//   Extend(0, c, score)         // "ac" is new, at place 1.
//   Carry(0, kNoPlace, scores)  // "a" moves to place 2.
//   EndCommit()
//   EndFrame()
//
// These methods only answer questions:
//
//   ParentPlace(place)
//       Returns the place of the prefix without its last label, or kNoPlace
//       if that parent is not in the beam.
//   biased()
//       Returns whether any gain can be other than 0.
//   restricts()
//       Returns whether a gain can be -inf, which forbids the label.
//   Gain(place, c, if_favored)
//       Returns the gain from appending `c` to the prefix. With `if_favored`,
//       it returns -inf unless the trail favors `c` there.
//   GainOverParent(place, parent)
//       Returns the gain that the prefix's last label brought.
//   Reach(place), Reach()
//       Return an upper bound on Gain, for one prefix and for the whole beam.
//       Beam skips extensions that could not survive even with that gain.
//   Favored(place)
//       Returns whether the trail favored the prefix's last label. If so, the
//       wider threshold also applies to repeating that label, and to a blank.
//   Leeway()
//       Returns the nats by which Beam widens token_threshold for a favored
//       label, and beam_threshold for every prefix.
//
// These methods change the trail:
//
//   Begin()
//       Resets the trail to hold only the empty prefix.
//   BeginCommit(count, pruned)
//       Starts the next beam. At most `count` calls to Carry and Extend follow,
//       best first, and their arguments are places in the old beam. `pruned`
//       says that the beam is full or that there is a beam_threshold. Only then
//       may Carry and Extend return false, which drops the prefix.
//   Carry(place, parent, scores)
//       Keeps a prefix, with the same labels. `parent` is its parent's place if
//       paths from the parent join it in this frame, and otherwise kNoPlace.
//   Extend(place, c, score)
//       Adds a new prefix: the one at `place`, followed by `c`. `score` is the
//       frame's score for `c`.
//   EndCommit()
//       Replaces the old beam with the new one.
//   AddBlank()
//       Stands in for a commit in a frame that allows only the blank. Beam may
//       skip the call if the previous frame was such a frame too.
//   EndFrame()
//       Is called last in every frame.
#ifndef CC_LABELS_TRAIL_H_
#define CC_LABELS_TRAIL_H_

#include <cstdint>
#include <limits>

namespace tf_ctc::cpu {

inline constexpr int32_t kNoPlace = -1;
inline constexpr double kImpossible = -std::numeric_limits<double>::infinity();

// One frame's scores for the blank and for a prefix's last label. They are
// relative to the frame's peak, which is its largest value.
struct FrameScores {
  double blank;
  double label;
};

// A prefix's log-probabilities, relative to the sum of the frames' peaks. They
// include the trail's bias.
struct PrefixScores {
  double total;
  double blank;  // The part of the total from paths that end in a blank.
  double label;  // The part from paths that end in the last label.
  int64_t last;  // The last label, or the blank if there is none.
};

}  // namespace tf_ctc::cpu

#endif  // CC_LABELS_TRAIL_H_
