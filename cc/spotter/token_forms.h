// What each class of a vocabulary means to a search for phrases.
#ifndef CC_SPOTTER_TOKEN_FORMS_H_
#define CC_SPOTTER_TOKEN_FORMS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "cc/tokenizer/alphabet.h"
#include "cc/tokenizer/token_trie.h"

namespace tf_ctc::spotter {

class TokenForms {
 public:
  struct Token {
    bool is_blank;  // It writes nothing.
    bool is_pause;  // It writes only spaces and punctuation.
    bool has_core;  // It writes something besides spaces.
    bool has_leading_space, has_trailing_space;
    // Whether a word can end right before it, and start right after it.
    bool ends_word_before, starts_word_after;
    bool is_one_letter;  // Its core is one character.
  };

  explicit TokenForms(const Spellings& spellings);

  int32_t size() const { return tokens_.size(); }
  const Token& operator[](int32_t c) const { return tokens_[c]; }
  const Alphabet& alphabet() const { return alphabet_; }

  // A token's core is its spelling in lower case, without spaces at its ends.
  const TokenTrie& cores() const { return *cores_; }

 private:
  const Alphabet alphabet_;
  std::vector<Token> tokens_;
  std::optional<TokenTrie> cores_;  // The constructor always sets it.
};

}  // namespace tf_ctc::spotter

#endif  // CC_SPOTTER_TOKEN_FORMS_H_
