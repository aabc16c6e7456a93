// Every way to speak a script, as states that each emit frames.
//
// A node is a position in the script. Each state belongs to the node at which a
// path stands after it. For "to go" and the tokens "t", "o", "to" and "g":
//
//   node 0: pause, extra, passage
//   node 1: pause, "t" from 0
//   node 2: pause, "to" from 0, "o" from 1, extra, passage
//   node 3: pause, "g" from 2
//   node 4: pause, "o" from 3, extra, passage
#ifndef CC_ALIGNER_GRAPH_H_
#define CC_ALIGNER_GRAPH_H_

#include <cstdint>
#include <vector>

#include "cc/aligner/script.h"

namespace tf_ctc::aligner {

struct State {
  // Labels that are not classes. A wildcard has a state for each heard word
  // that it may take; those past its usual number are overflow.
  enum : int32_t {
    kPause = -1,
    kPauseInWord = -2,
    // Romanisation may leave sounds out, as it does Arabic's short vowels.
    kPauseInRomanisedWord = -3,
    kFirstWildcard = -4,
    kNextWildcard = -5,
    kOverflow = -6,
    kExtra = -7,
    kPassage = -8,
  };

  bool is_token() const { return label >= 0; }
  bool is_wildcard() const { return label <= kFirstWildcard && label > kExtra; }
  bool is_extra() const { return label <= kExtra; }

  int32_t label;
  int32_t from;  // The node from which a path enters it.
};

struct Graph {
  static constexpr int32_t kInWord = -1;

  struct Node {
    int64_t first_state;
    // The word that starts here, or the number of words at the last node. Such
    // a node's last two states are its extra speech and its passage.
    int32_t word = kInWord;
  };

  Graph(const Script& script, const TokenLetters& tokens);

  std::vector<Node> nodes;  // One more closes the last node's states.
  std::vector<State> states;
};

}  // namespace tf_ctc::aligner

#endif  // CC_ALIGNER_GRAPH_H_
