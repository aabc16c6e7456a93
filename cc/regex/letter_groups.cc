#include "cc/regex/letter_groups.h"

#include <algorithm>

namespace tf_ctc {
namespace {

constexpr CodeRange kSurrogates = {0xd800, 0xdfff};

template <class T>
void SortAndDropRepeats(std::vector<T>* values) {
  std::sort(values->begin(), values->end());
  values->erase(std::unique(values->begin(), values->end()), values->end());
}

}  // namespace

LetterGroups::LetterGroups(const std::vector<CharacterSet>& sets,
                           PatternBudget* budget)
    : interval_starts_{0, ' ', ' ' + 1}, members_(sets.size()) {
  for (const CharacterSet& set : sets) {
    for (const CodeRange& range : set)
      interval_starts_.insert(interval_starts_.end(),
                              {range.first, range.last + 1});
  }
  SortAndDropRepeats(&interval_starts_);
  // Intervals are in one group if they lie in the same sets.
  std::vector<std::vector<int32_t>> sets_of(interval_starts_.size());
  sets_of[IntervalOf(' ')].push_back(-1);
  for (size_t set = 0; set < sets.size(); ++set) {
    for (const CodeRange& range : sets[set]) {
      const size_t first = IntervalOf(range.first),
                   last = IntervalOf(range.last);
      budget->Spend(last - first + 1);
      for (size_t i = first; i <= last; ++i) sets_of[i].push_back(set);
    }
  }
  std::map<std::vector<int32_t>, int32_t> numbers;
  for (const std::vector<int32_t>& containing : sets_of) {
    const auto [entry, is_new] = numbers.try_emplace(containing, size_);
    groups_.push_back(entry->second);
    if (!is_new) continue;
    for (const int32_t set : containing) {
      if (set >= 0) members_[set].push_back(size_);
    }
    ++size_;
  }
}

size_t LetterGroups::IntervalOf(uint32_t code) const {
  return std::upper_bound(interval_starts_.begin(), interval_starts_.end(),
                          code) -
         interval_starts_.begin() - 1;
}

ByteTree::ByteTree(const LetterGroups& groups, PatternBudget* budget)
    : groups_(groups), budget_(budget), nodes_(1) {
  Node root;
  for (uint32_t bits = 0; bits < 64; ++bits) {
    root.children[bits] = bits < 32   ? Add(bits << 6, 1, 0x80)
                          : bits < 48 ? Add((bits - 32) << 12, 2, 0x800)
                                      : Add((bits - 48) << 18, 3, 0x10000);
  }
  FindWays(&root);
  nodes_[kRoot] = root;
}

int32_t ByteTree::Add(uint32_t first, int bytes, uint32_t lowest) {
  const uint32_t last = first + (1 << 6 * bytes) - 1;
  if (last < lowest || first > kLastCode ||
      (first >= kSurrogates.first && last <= kSurrogates.last))
    return kInvalid;
  if (bytes == 0) return groups_.Of(first);
  const bool is_uniform =
      first >= lowest && last <= kLastCode && groups_.AreAlike(first, last) &&
      (last < kSurrogates.first || first > kSurrogates.last);
  Node node;
  node.is_last = bytes == 1;
  for (uint32_t bits = 0; bits < 64; ++bits) {
    node.children[bits] =
        bits > 0 && is_uniform
            ? node.children[0]
            : Add(first + (bits << 6 * (bytes - 1)), bytes - 1, lowest);
  }
  const auto [entry, is_new] =
      numbers_.try_emplace({node.is_last, node.children}, nodes_.size());
  if (is_new) {
    FindWays(&node);
    nodes_.push_back(std::move(node));
  }
  return entry->second;
}

void ByteTree::FindWays(Node* node) const {
  for (int bits = 0; bits < 64; ++bits) {
    const int32_t child = node->children[bits];
    if (child == kInvalid) continue;
    if (node->is_last) {
      node->ways_to[child] |= uint64_t{1} << bits;
      continue;
    }
    budget_->Spend(nodes_[child].ways_to.size());
    for (const auto& [group, ways] : nodes_[child].ways_to)
      node->ways_to[group] |= uint64_t{1} << bits;
  }
}

}  // namespace tf_ctc
