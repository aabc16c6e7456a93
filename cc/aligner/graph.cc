#include "cc/aligner/graph.h"

#include <algorithm>

namespace tf_ctc::aligner {

Graph::Graph(const Script& script, const TokenLetters& tokens)
    : nodes(script.size() + 2) {
  const std::vector<ScriptWord>& words = script.words;
  for (size_t w = 0; w < words.size(); ++w) nodes[words[w].begin].word = w;
  nodes[script.size()].word = words.size();

  struct Arc {
    State state;
    int32_t to;
  };
  std::vector<Arc> pending;  // Tokens that began at earlier nodes.
  size_t next_space = 0;     // No token reaches across the start of this word.
  size_t word = 0;
  for (int32_t node = 0; node <= script.size(); ++node) {
    nodes[node].first_state = states.size();
    const bool is_boundary = nodes[node].word != kInWord;
    if (is_boundary) word = nodes[node].word;
    states.push_back({is_boundary                ? State::kPause
                      : words[word].is_romanised ? State::kPauseInRomanisedWord
                                                 : State::kPauseInWord,
                      node});
    const auto still_open =
        std::remove_if(pending.begin(), pending.end(), [&](const Arc& arc) {
          if (arc.to == node) states.push_back(arc.state);
          return arc.to == node;
        });
    pending.erase(still_open, pending.end());
    if (const int32_t w = nodes[node].word; w != kInWord) {
      if (w > 0 && words[w - 1].wildcard_words > 0) {
        const ScriptWord& last = words[w - 1];
        states.push_back({State::kFirstWildcard, last.begin});
        states.insert(states.end(), last.usual_words() - 1,
                      {State::kNextWildcard, last.begin});
        states.insert(states.end(), last.most_words() - last.usual_words(),
                      {State::kOverflow, last.begin});
      }
      states.push_back({State::kExtra, node});
      states.push_back({State::kPassage, node});
    }
    while (next_space < words.size() && (words[next_space].begin <= node ||
                                         !words[next_space].follows_space)) {
      ++next_space;
    }
    const int32_t limit =
        next_space < words.size() ? words[next_space].begin : script.size();
    tokens.ForEachPrefix(
        std::u32string_view(script.letters).substr(node, limit - node),
        [&](int32_t c, int32_t length) {
          pending.push_back({{c, node}, node + length});
        });
  }
  nodes.back().first_state = states.size();
}

}  // namespace tf_ctc::aligner
