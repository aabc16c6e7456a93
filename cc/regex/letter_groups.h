// Sorts all characters into groups that a pattern does not tell apart.
//
// For `\d+\.\d\d`, the groups are the digits, the full stop, the space and the
// rest. An automaton then needs one transition for each group.
#ifndef CC_REGEX_LETTER_GROUPS_H_
#define CC_REGEX_LETTER_GROUPS_H_

#include <array>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "cc/regex/regex_parser.h"

namespace tf_ctc {

class LetterGroups {
 public:
  // The space always has a group of its own.
  LetterGroups(const std::vector<CharacterSet>& sets, PatternBudget* budget);

  int32_t size() const { return size_; }
  int32_t Of(uint32_t code) const { return groups_[IntervalOf(code)]; }
  bool AreAlike(uint32_t first, uint32_t last) const {
    return IntervalOf(first) == IntervalOf(last);
  }

  // The groups that make up a set, in rising order.
  const std::vector<int32_t>& In(int32_t set) const { return members_[set]; }

 private:
  size_t IntervalOf(uint32_t code) const;

  // No set begins or ends inside an interval.
  std::vector<uint32_t> interval_starts_;
  std::vector<int32_t> groups_;  // By interval.
  std::vector<std::vector<int32_t>> members_;
  int32_t size_ = 0;
};

// Finds a character's group from its UTF-8 bytes, for tokens that are parts of
// a character. A node stands for the bytes so far, and the root for none.
class ByteTree {
 public:
  static constexpr int32_t kRoot = 0, kInvalid = -1;

  struct Node {
    bool is_last = false;  // Whether its children are groups, and not nodes.
    // By the next byte's low six bits. That byte is a lead byte at the root,
    // and a continuation byte elsewhere.
    std::array<int32_t, 64> children;
    // For each group, a bit for each child that can lead to it.
    std::unordered_map<int32_t, uint64_t> ways_to;
  };

  ByteTree(const LetterGroups& groups, PatternBudget* budget);

  const Node& operator[](int32_t node) const { return nodes_[node]; }

 private:
  // Adds the node for the codes from `first` on that have `bytes` more bytes.
  // Codes below `lowest` have a shorter form, and are invalid in this one.
  int32_t Add(uint32_t first, int bytes, uint32_t lowest);
  void FindWays(Node* node) const;

  const LetterGroups& groups_;
  PatternBudget* const budget_;
  std::vector<Node> nodes_;
  std::map<std::pair<bool, std::array<int32_t, 64>>, int32_t> numbers_;
};

}  // namespace tf_ctc

#endif  // CC_REGEX_LETTER_GROUPS_H_
