// A regular expression as a deterministic automaton over groups of letters.
#ifndef CC_REGEX_CHARACTER_AUTOMATON_H_
#define CC_REGEX_CHARACTER_AUTOMATON_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "cc/regex/letter_groups.h"
#include "cc/regex/regex_parser.h"

namespace tf_ctc {

// The states are numbered from 0, which is the start.
class Transitions {
 public:
  static constexpr int32_t kNowhere = -1;

  struct Edge {
    int32_t label, to;
  };
  struct Edges {
    const Edge* begin() const { return first; }
    const Edge* end() const { return past_last; }
    size_t size() const { return past_last - first; }

    const Edge *first, *past_last;
  };

  // These build one state after the other. Its labels must rise.
  void Add(Edge edge) { edges_.push_back(edge); }
  void EndState() { splits_.push_back(edges_.size()); }

  int32_t states() const { return splits_.size() - 1; }
  Edges From(int32_t state) const {
    return {edges_.data() + splits_[state], edges_.data() + splits_[state + 1]};
  }
  int32_t Next(int32_t state, int32_t label) const {
    const Edges edges = From(state);
    const Edge* const edge =
        std::partition_point(edges.begin(), edges.end(),
                             [&](const Edge& x) { return x.label < label; });
    return edge != edges.end() && edge->label == label ? edge->to : kNowhere;
  }

 private:
  std::vector<Edge> edges_;
  std::vector<size_t> splits_ = {0};
};

// kEvery accepts every text that matches. kPreferred forgets a way to match
// once a way that a backtracking search would try earlier has matched. The last
// accepting state on a walk then marks the match that such a search finds.
enum class Matches { kEvery, kPreferred };

struct CharacterAutomaton {
  CharacterAutomaton(const Regex& regex, const LetterGroups& groups,
                     PatternBudget* budget, Matches matches = Matches::kEvery);

  Transitions transitions;    // Their labels are groups.
  std::vector<bool> accepts;  // Whether the text may end, by state.
};

}  // namespace tf_ctc

#endif  // CC_REGEX_CHARACTER_AUTOMATON_H_
