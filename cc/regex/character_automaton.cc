// Thompson's construction gives a nondeterministic automaton, and the subset
// construction makes it deterministic.
#include "cc/regex/character_automaton.h"

#include <algorithm>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>

namespace tf_ctc {
namespace {

// The node that stands for a match.
constexpr int32_t kMatch = 0;

// The neighbour of a place at either end of the text.
constexpr int32_t kNoLetter = -1;

// Its kind is that of the RegexNode. A kChoice goes on at `next` and
// `other`, and prefers the first.
struct NfaNode {
  RegexNode::Kind kind;
  int32_t set, next, other;
};

class Nfa {
 public:
  Nfa(const Regex& regex, const LetterGroups& groups, PatternBudget* budget)
      : groups_(groups), budget_(budget) {
    Add({RegexNode::kSequence, -1, -1, -1});
    start_ = Build(regex.root, kMatch);
    visited_.resize(nodes_.size());
    // Word boundaries see only whether a neighbour is in their sets.
    std::map<std::vector<bool>, int32_t> first_with;
    for (int32_t group = 0; group < groups.size(); ++group) {
      std::vector<bool> memberships;
      for (const int32_t set : word_sets_)
        memberships.push_back(Has(set, group));
      stand_ins_.push_back(
          first_with.try_emplace(memberships, group).first->second);
      if (stand_ins_.back() == group) neighbours_.push_back(group);
    }
  }

  int32_t start() const { return start_; }
  const NfaNode& operator[](int32_t node) const { return nodes_[node]; }

  // The first group that word boundaries cannot tell from this one, and a list
  // of all such groups.
  int32_t StandIn(int32_t group) const { return stand_ins_[group]; }
  const std::vector<int32_t>& neighbours() const { return neighbours_; }

  // Calls `visit` on each kSet node, and on kMatch, that `open` leads to at a
  // place between two groups. It visits the preferred ones first.
  template <class Visit>
  void Close(std::vector<int32_t> open, int32_t before, int32_t after,
             Visit visit) {
    ++round_;
    std::reverse(open.begin(), open.end());
    while (!open.empty()) {
      const int32_t number = open.back();
      open.pop_back();
      budget_->Spend(1);
      if (std::exchange(visited_[number], round_) == round_) continue;
      const NfaNode& node = nodes_[number];
      if (number == kMatch || node.kind == RegexNode::kSet) {
        visit(number);
      } else if (node.kind == RegexNode::kChoice) {
        open.insert(open.end(), {node.other, node.next});
      } else if (Holds(node, before, after)) {
        open.push_back(node.next);
      }
    }
  }

 private:
  bool Has(int32_t set, int32_t group) const {
    return std::binary_search(groups_.In(set).begin(), groups_.In(set).end(),
                              group);
  }

  bool Holds(const NfaNode& test, int32_t before, int32_t after) const {
    if (test.kind == RegexNode::kStart) return before == kNoLetter;
    if (test.kind == RegexNode::kEnd) return after == kNoLetter;
    if (before == kNoLetter && after == kNoLetter) return false;
    return (Has(test.set, before) != Has(test.set, after)) ==
           (test.kind == RegexNode::kWordBoundary);
  }

  int32_t Add(const NfaNode& node) {
    budget_->CheckStates(nodes_.size() / 2);  // Half of them may be choices.
    nodes_.push_back(node);
    return nodes_.size() - 1;
  }
  int32_t Either(int32_t first, int32_t second) {
    return Add({RegexNode::kChoice, -1, first, second});
  }

  // Returns the node that matches `regex`, and then goes on at `next`.
  int32_t Build(const RegexNode& regex, int32_t next) {
    budget_->Spend(1);
    const std::vector<RegexNode>& parts = regex.parts;
    int32_t first = next;
    switch (regex.kind) {
      case RegexNode::kSequence:
        for (size_t i = parts.size(); i-- > 0;) first = Build(parts[i], first);
        return first;
      case RegexNode::kChoice:
        first = Build(parts[0], next);
        for (size_t i = 1; i < parts.size(); ++i)
          first = Either(first, Build(parts[i], next));
        return first;
      case RegexNode::kRepeat:
        if (regex.most == RegexNode::kUnbounded) {
          first = Either(next, next);
          const int32_t again = Build(parts[0], first);
          nodes_[first].next = again;
        } else {
          for (uint32_t i = regex.least; i < regex.most; ++i)
            first = Either(Build(parts[0], first), next);
        }
        for (uint32_t i = 0; i < regex.least; ++i)
          first = Build(parts[0], first);
        return first;
      default:
        if (regex.kind >= RegexNode::kWordBoundary &&
            !std::count(word_sets_.begin(), word_sets_.end(), regex.set))
          word_sets_.push_back(regex.set);
        return Add({regex.kind, regex.set, next, -1});
    }
  }

  const LetterGroups& groups_;
  PatternBudget* const budget_;
  std::vector<NfaNode> nodes_;
  int32_t start_;
  std::vector<int32_t> word_sets_, stand_ins_, neighbours_;
  std::vector<uint32_t> visited_;  // The last round that reached each node.
  uint32_t round_ = 0;
};

}  // namespace

CharacterAutomaton::CharacterAutomaton(const Regex& regex,
                                       const LetterGroups& groups,
                                       PatternBudget* budget, Matches matches) {
  const bool is_ordered = matches == Matches::kPreferred;
  Nfa nfa(regex, groups, budget);
  // A state is the stand-in for the last letter, followed by its nodes.
  std::unordered_map<std::u32string, int32_t> numbers;
  std::vector<const std::u32string*> states;
  const auto number_of = [&](const std::u32string& state) {
    const auto [entry, is_new] = numbers.try_emplace(state, states.size());
    if (is_new) states.push_back(&entry->first);
    budget->CheckStates(states.size());
    return entry->second;
  };
  number_of({char32_t(kNoLetter), char32_t(nfa.start())});
  std::vector<std::pair<int32_t, int32_t>> moves;  // A group and a node.
  for (size_t number = 0; number < states.size(); ++number) {
    const int32_t before = states[number]->front();
    const std::vector<int32_t> nodes(states[number]->begin() + 1,
                                     states[number]->end());
    accepts.push_back(false);
    nfa.Close(nodes, before, kNoLetter, [&](int32_t node) {
      if (node == kMatch) accepts.back() = true;
    });
    moves.clear();
    for (const int32_t after : nfa.neighbours()) {
      bool has_matched = false;
      nfa.Close(nodes, before, after, [&](int32_t node) {
        has_matched |= node == kMatch;
        if (node == kMatch || (is_ordered && has_matched)) return;
        budget->Spend(groups.In(nfa[node].set).size());
        for (const int32_t group : groups.In(nfa[node].set)) {
          if (nfa.StandIn(group) == after)
            moves.emplace_back(group, nfa[node].next);
        }
      });
    }
    std::stable_sort(moves.begin(), moves.end(), [&](auto a, auto b) {
      return is_ordered ? a.first < b.first : a < b;
    });
    moves.erase(std::unique(moves.begin(), moves.end()), moves.end());
    for (auto move = moves.begin(); move != moves.end();) {
      const int32_t group = move->first;
      std::u32string state(1, nfa.StandIn(group));
      for (; move != moves.end() && move->first == group; ++move)
        state += move->second;
      transitions.Add({group, number_of(state)});
    }
    transitions.EndState();
  }
}

}  // namespace tf_ctc
