// Words as a tree of bytes, in two flat arrays.
#ifndef CC_CORE_TRIE_H_
#define CC_CORE_TRIE_H_

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "cc/core/span.h"

namespace tf_ctc {

inline constexpr uint32_t kAbsent = 0xffffffff;  // No node, or no word.
inline constexpr uint32_t kRootNode = 0;

// Nodes are in breadth-first order, so a node's children end where the next
// node's begin. One more node closes the array.
struct TrieNode {
  uint32_t first_child;
  uint32_t word;
  float best;  // The highest score of a word at or below the node.
};

struct TrieWord {
  std::string_view text;
  uint32_t id;
  float score;
  uint64_t start = 0;  // TrieArrays sets this, to sort by.
};

// The texts that are not empty, each with its index as its id.
inline std::vector<TrieWord> Numbered(const std::vector<std::string>& texts) {
  std::vector<TrieWord> words;
  for (uint32_t i = 0; i < texts.size(); ++i) {
    if (!texts[i].empty()) words.push_back({texts[i], i, 0});
  }
  return words;
}

struct TrieArrays {
  // Of equal words, the lowest id is kept. Throws std::length_error if the
  // nodes are too many to number.
  explicit TrieArrays(std::vector<TrieWord> words);

  std::vector<TrieNode> nodes;
  std::vector<char> bytes;  // The byte that leads to each node.
};

// Any node number is safe to ask about, in any arrays that are `valid`.
class Trie {
 public:
  Trie() = default;
  Trie(std::string_view nodes, std::string_view bytes)
      : nodes_(nodes), bytes_(bytes) {}
  explicit Trie(const TrieArrays& arrays)
      : Trie(BytesOf(arrays.nodes), BytesOf(arrays.bytes)) {}

  bool valid() const { return size() > 0 && nodes_.size() == size() + 1; }
  size_t size() const { return bytes_.size(); }

  uint32_t Child(uint32_t node, char byte) const {
    if (node >= size()) return kAbsent;
    const uint32_t begin = nodes_[node].first_child;
    const uint32_t end = nodes_[node + 1].first_child;
    if (begin >= end || end > size()) return kAbsent;
    // Most nodes have so few children that a call would cost more than a loop.
    if (end - begin <= 4) {
      for (uint32_t child = begin; child < end; ++child) {
        if (bytes_[child] == byte) return child;
      }
      return kAbsent;
    }
    const void* found = std::memchr(&bytes_[begin], byte, end - begin);
    return found ? static_cast<const char*>(found) - bytes_.data() : kAbsent;
  }

  uint32_t Walk(uint32_t node, std::string_view text) const {
    for (const char byte : text) node = Child(node, byte);
    return node;
  }

  uint32_t WordAt(uint32_t node) const {
    return node < size() ? nodes_[node].word : kAbsent;
  }

  // Calls `visit(text, node)` for each word that `wanted(node)` accepts.
  template <class Wanted, class Visit>
  void ForEachWord(Wanted wanted, Visit visit) const {
    std::vector<uint32_t> parents(size(), kRootNode);
    for (uint32_t node = 0, child = 1; node < size(); ++node) {
      child = std::max(child, node + 1);
      for (; child < std::min<size_t>(nodes_[node + 1].first_child, size());
           ++child) {
        parents[child] = node;
      }
    }
    std::string text;
    for (uint32_t end = 0; end < size(); ++end) {
      if (!wanted(end)) continue;
      text.clear();
      for (uint32_t node = end; node != kRootNode; node = parents[node])
        text += bytes_[node];
      std::reverse(text.begin(), text.end());
      visit(std::string_view(text), end);
    }
  }

  // `node` must be below the size.
  TrieNode operator[](uint32_t node) const { return nodes_[node]; }
  char ByteTo(uint32_t node) const { return bytes_[node]; }

 private:
  Span<TrieNode> nodes_;
  std::string_view bytes_;
};

}  // namespace tf_ctc

#endif  // CC_CORE_TRIE_H_
