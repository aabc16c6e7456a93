#include "cc/spotter/phrase_graph.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "cc/spotter/constants.h"
#include "cc/tokenizer/respelling.h"

namespace tf_ctc::spotter {
namespace {

// What a phrase has before one of its bytes. Beside punctuation, and in a
// script without spaces, it does not matter whether a model writes a space.
enum class Gap { kNone, kSpace, kStart, kEither };

struct Edge {
  char byte;
  Gap gap;
  uint32_t to;
};

using Edges = std::vector<std::vector<Edge>>;  // By node.

// The weights of a gap if the model has written no pause there, and if it has.
std::pair<float, float> WeightsOf(Gap gap) {
  return {gap == Gap::kStart   ? 0
          : gap == Gap::kSpace ? std::exp(-kMissingSpaceCost)
                               : 1,
          gap == Gap::kNone ? std::exp(-kExtraSpaceCost) : 1};
}

float LetterCount(const Letter& letter) {
  return IsAccent(letter.code)   ? 0
         : letter.code >= 0x2e80 ? kLettersInSyllable
                                 : 1;
}

void AddForm(std::string_view form, int32_t phrase, bool has_spaces,
             Edges* edges, std::vector<PhraseGraph::Node>* nodes) {
  uint32_t node = PhraseGraph::kRoot;
  Gap next_gap = Gap::kStart;
  LetterKind last = LetterKind::kPlain;
  for (const Letter& letter : LettersOf(form)) {
    if (IsWhiteSpace(letter.code)) {
      if (next_gap == Gap::kNone) next_gap = Gap::kSpace;
      continue;
    }
    const bool is_free =
        !has_spaces || !JoinsNext(last) || !JoinsNext(letter.kind);
    Gap gap = is_free ? Gap::kEither : next_gap;
    const float letters = (*nodes)[node].letters + LetterCount(letter);
    ForEachByte(letter.lower, [&](char byte) {
      std::vector<Edge>& from = (*edges)[node];
      const auto same = std::find_if(
          from.begin(), from.end(),
          [&](const Edge& x) { return x.byte == byte && x.gap == gap; });
      if (same != from.end()) {
        node = same->to;
      } else {
        from.push_back({byte, gap, node = nodes->size()});
        edges->emplace_back();
        nodes->emplace_back().letters = letters;
      }
      gap = Gap::kNone;
    });
    next_gap = Gap::kNone;
    last = letter.kind;
  }
  PhraseGraph::Node& end = (*nodes)[node];
  // Korean joins particles to its words.
  end.needs_word_end = has_spaces && last == LetterKind::kPlain;
  if (node != PhraseGraph::kRoot &&
      (end.phrases.empty() || end.phrases.back() != phrase))
    end.phrases.push_back(phrase);
}

// Walks the phrases and the tokens' cores side by side. `arc` has the weights
// so far, and `core` is the node of the bytes so far.
void AddArcs(const Edge& edge, uint32_t core, PhraseGraph::Arc arc,
             const Edges& edges, const TokenForms& tokens, PhraseGraph* graph) {
  if ((core = tokens.cores().trie().Child(core, edge.byte)) == kAbsent) return;
  tokens.cores().ForEachClassAt(core, [&](int32_t c) {
    graph->arcs.push_back(
        {c, edge.to,
         tokens[c].has_leading_space ? arc.if_parted : arc.if_joined,
         arc.if_parted, graph->nodes[edge.to].least, tokens[c].is_one_letter});
  });
  for (const Edge& next : edges[edge.to]) {
    const float weight = WeightsOf(next.gap).first;
    AddArcs(next, core,
            {0, 0, arc.if_joined * weight, arc.if_parted * weight, 0, false},
            edges, tokens, graph);
  }
}

}  // namespace

PhraseGraph::PhraseGraph(const std::vector<std::string_view>& phrases,
                         const TokenForms& tokens)
    : phrase_count(phrases.size()), nodes(1) {
  Edges edges(1);
  for (size_t phrase = 0; phrase < phrases.size(); ++phrase) {
    for (const std::string& form :
         MatchedForms(tokens.alphabet(), phrases[phrase]))
      AddForm(form, phrase, tokens.alphabet().has_space(), &edges, &nodes);
  }
  for (Node& node : nodes) {
    const float allowance =
        kFirstAllowance + kAllowancePerLetter * node.letters;
    node.least = std::exp(-std::min(allowance, kMostAllowance));
  }
  for (uint32_t node = 0; node < nodes.size(); ++node) {
    nodes[node].first_arc = arcs.size();
    for (const Edge& edge : edges[node]) {
      const auto [if_joined, if_parted] = WeightsOf(edge.gap);
      AddArcs(edge, kRootNode, {0, 0, if_joined, if_parted, 0, false}, edges,
              tokens, this);
    }
    nodes[node].end_arc = arcs.size();
  }
}

}  // namespace tf_ctc::spotter
