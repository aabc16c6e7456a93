// Finds many phrases at once in a growing text (Aho and Corasick, 1975).
#ifndef CC_DECODER_PHRASE_AUTOMATON_H_
#define CC_DECODER_PHRASE_AUTOMATON_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "cc/core/trie.h"

namespace tf_ctc {

// After each byte, its node is the longest end of the text that starts a
// phrase.
class PhraseAutomaton {
 public:
  explicit PhraseAutomaton(std::vector<TrieWord> phrases)
      : arrays_(std::move(phrases)),
        trie_(arrays_),
        fallbacks_(trie_.size(), kRootNode) {
    for (uint32_t node = 1; node < size(); ++node) {
      for (uint32_t child = trie_[node].first_child;
           child < trie_[node + 1].first_child; ++child) {
        fallbacks_[child] = Next(fallbacks_[node], trie_.ByteTo(child));
      }
    }
  }
  PhraseAutomaton(const PhraseAutomaton&) = delete;

  size_t size() const { return trie_.size(); }
  const Trie& trie() const { return trie_; }

  // The node of the next shorter match, which has a lower number.
  uint32_t Fallback(uint32_t node) const { return fallbacks_[node]; }

  uint32_t Next(uint32_t node, char byte) const {
    for (;; node = fallbacks_[node]) {
      const uint32_t child = trie_.Child(node, byte);
      if (child != kAbsent) return child;
      if (node == kRootNode) return kRootNode;
    }
  }

 private:
  const TrieArrays arrays_;
  const Trie trie_;
  std::vector<uint32_t> fallbacks_;
};

}  // namespace tf_ctc

#endif  // CC_DECODER_PHRASE_AUTOMATON_H_
