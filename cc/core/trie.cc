#include "cc/core/trie.h"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <utility>

namespace tf_ctc {
namespace {

constexpr float kNoScore = -std::numeric_limits<float>::infinity();

size_t SharedStart(std::string_view a, std::string_view b) {
  return std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first -
         a.begin();
}

}  // namespace

// In sorted order, each word adds the next node to every level past the start
// that it shares with the word before.
TrieArrays::TrieArrays(std::vector<TrieWord> sorted) {
  // The first eight bytes, as one number, decide most comparisons.
  for (TrieWord& word : sorted) {
    word.start = 0;
    word.text.copy(reinterpret_cast<char*>(&word.start), 8);
    word.start = __builtin_bswap64(word.start);
  }
  std::sort(sorted.begin(), sorted.end(),
            [](const TrieWord& a, const TrieWord& b) {
              return a.start != b.start ? a.start < b.start : a.text < b.text;
            });
  std::vector<size_t> next = {1, 0};  // By depth: first a count, then a node.
  std::string_view previous;
  for (const TrieWord& word : sorted) {
    next.resize(std::max(next.size(), word.text.size() + 2));
    for (size_t d = SharedStart(previous, word.text); d < word.text.size();
         ++d) {
      ++next[d + 1];
    }
    previous = word.text;
  }
  size_t count = 0;
  for (size_t& level : next) count += std::exchange(level, count);
  if (count >= kAbsent) throw std::length_error("too many trie nodes");

  nodes.assign(count + 1, {static_cast<uint32_t>(count), kAbsent, kNoScore});
  bytes.resize(count);
  nodes[next[0]++].first_child = next[1];
  previous = {};
  for (const TrieWord& word : sorted) {
    for (size_t d = SharedStart(previous, word.text); d < word.text.size();
         ++d) {
      const size_t node = next[d + 1]++;
      bytes[node] = word.text[d];
      nodes[node].first_child = next[d + 2];
    }
    TrieNode& end = nodes[next[word.text.size()] - 1];
    end.word = std::min(end.word, word.id);
    end.best = std::max(end.best, word.score);
    previous = word.text;
  }
  for (size_t node = count; node-- > 0;) {
    for (uint32_t child = nodes[node].first_child;
         child < nodes[node + 1].first_child; ++child) {
      nodes[node].best = std::max(nodes[node].best, nodes[child].best);
    }
  }
}

}  // namespace tf_ctc
