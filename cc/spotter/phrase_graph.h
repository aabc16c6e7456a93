// The phrases of one search, as a trie whose arcs are tokens.
//
// A node stands for some first letters of a phrase, in lower case. Its arcs are
// all the tokens that can spell what comes next, so over subwords "cats" has
// paths such as "cat" "s" and "c" "ats". Spaces are no arcs. Instead, each arc
// has one weight for when a pause has come before it, and one for when none
// has.
#ifndef CC_SPOTTER_PHRASE_GRAPH_H_
#define CC_SPOTTER_PHRASE_GRAPH_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "cc/spotter/token_forms.h"

namespace tf_ctc::spotter {

struct PhraseGraph {
  static constexpr uint32_t kRoot = 0;

  struct Arc {
    int32_t c;
    uint32_t to;
    float if_joined, if_parted;
    float least;  // The search drops a probability below this at `to`.
    bool is_one_letter;
  };

  struct Node {
    uint32_t first_arc = 0, end_arc = 0;
    float least = 0;               // See Arc.
    float letters = 0;             // How many lead here; see LetterCount.
    bool needs_word_end = false;   // Whether a phrase that ends here does.
    std::vector<int32_t> phrases;  // Those that end here.
  };

  // A phrase that the tokens cannot spell gets no node.
  PhraseGraph(const std::vector<std::string_view>& phrases,
              const TokenForms& tokens);

  size_t phrase_count;
  std::vector<Node> nodes;
  std::vector<Arc> arcs;
};

}  // namespace tf_ctc::spotter

#endif  // CC_SPOTTER_PHRASE_GRAPH_H_
