// Narrows the search to the part of the text that each frame can belong to,
// which keeps time and memory linear.
//
// An anchor is a place where several letters of the text equal those that a
// greedy decoder hears. The corridor follows the longest chain of anchors that
// is in order in both, and leaves enough room to ignore a few false ones.
#ifndef CC_ALIGNER_CORRIDOR_H_
#define CC_ALIGNER_CORRIDOR_H_

#include <cstdint>
#include <vector>

#include "cc/aligner/recording.h"
#include "cc/aligner/script.h"

namespace tf_ctc::aligner {

// A range of positions, both ends included. Both are word boundaries.
struct Window {
  int32_t first, last;
};

// Returns a window for the time before each frame, and one for the end. They
// never move back, each overlaps the next, and they lead from position 0 to the
// last. Words that lie too deep in unread text to have been spoken are removed
// from `script`.
std::vector<Window> FindCorridor(const Recording& recording,
                                 const TokenLetters& tokens, Script* script);

}  // namespace tf_ctc::aligner

#endif  // CC_ALIGNER_CORRIDOR_H_
