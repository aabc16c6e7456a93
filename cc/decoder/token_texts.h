// What each class of a vocabulary writes, in the forms that a search needs.
#ifndef CC_DECODER_TOKEN_TEXTS_H_
#define CC_DECODER_TOKEN_TEXTS_H_

#include <cstdint>
#include <string>
#include <unordered_set>
#include <vector>

#include "cc/unicode/letter.h"
#include "cc/core/trie.h"
#include "cc/unicode/words.h"

namespace tf_ctc::lm {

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

class TokenTexts {
 public:
  struct Token {
    std::vector<Letter> letters;  // Empty if the spelling is not UTF-8.
    // Bounds on how many words it can begin and how many phrases it can end.
    int most_words;
    int most_phrase_ends;
    bool starts_with_space = false;
    // The number of letters after that space, or -1 if the token has anything
    // but letters of a script with spaces there.
    int plain_letters = -1;
  };

  explicit TokenTexts(const Spellings& spellings);

  size_t size() const { return tokens_.size(); }
  const Token& operator[](int32_t c) const { return tokens_[c]; }
  const Spellings& spellings() const { return spellings_; }
  uint64_t fingerprint() const { return fingerprint_; }

  bool has_space() const { return has_space_; }
  bool has_unspaced_script() const { return has_unspaced_script_; }
  bool has_both_cases() const { return has_upper_ && has_lower_; }
  bool CanWrite(uint32_t lower) const {
    return (has_bytes_ && lower >= 0x80) || lower_letters_.count(lower);
  }

  const TokenTrie& as_written() const { return as_written_; }
  // In the form of EmitForMatching.
  const TokenTrie& as_matched() const { return as_matched_; }

 private:
  const std::vector<std::string> storage_;
  const Spellings spellings_;
  std::vector<Token> tokens_;
  uint64_t fingerprint_ = 0;
  bool has_space_ = false, has_unspaced_script_ = false, has_bytes_ = false;
  bool has_upper_ = false, has_lower_ = false;
  std::unordered_set<uint32_t> lower_letters_;
  const TokenTrie as_written_, as_matched_;
};

}  // namespace tf_ctc::lm

#endif  // CC_DECODER_TOKEN_TEXTS_H_
