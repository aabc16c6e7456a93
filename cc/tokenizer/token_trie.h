// Finds the classes that spell a text.
#ifndef CC_TOKENIZER_TOKEN_TRIE_H_
#define CC_TOKENIZER_TOKEN_TRIE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "cc/core/trie.h"

namespace tf_ctc {

// A trie of some text for each class. Several classes may have the same text.
class TokenTrie {
 public:
  explicit TokenTrie(const std::vector<std::string>& texts);
  TokenTrie(const TokenTrie&) = delete;

  const Trie& trie() const { return trie_; }

  // Calls `visit(class)` for each class whose text ends at the node.
  template <class Visit>
  void ForEachClassAt(uint32_t node, Visit visit) const {
    for (uint32_t c = trie_.WordAt(node); c != kAbsent;
         c = next_with_same_text_[c]) {
      visit(c);
    }
  }

  // Appends the classes at or below `node` whose further bytes lead somewhere
  // from `other_node` in another trie.
  void AppendMatches(uint32_t node, const Trie& other, uint32_t other_node,
                     std::vector<int32_t>* classes) const;

 private:
  TrieArrays arrays_;
  Trie trie_;
  std::vector<uint32_t> next_with_same_text_;
};

}  // namespace tf_ctc

#endif  // CC_TOKENIZER_TOKEN_TRIE_H_
