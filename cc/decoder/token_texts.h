// What each class of a vocabulary writes, in the forms that a search needs.
#ifndef CC_DECODER_TOKEN_TEXTS_H_
#define CC_DECODER_TOKEN_TEXTS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "cc/tokenizer/alphabet.h"
#include "cc/tokenizer/token_trie.h"
#include "cc/unicode/letter.h"
#include "cc/unicode/words.h"

namespace tf_ctc::decoder {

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
    bool has_digit_or_capital = false;
  };

  explicit TokenTexts(const Spellings& spellings);

  size_t size() const { return tokens_.size(); }
  const Token& operator[](int32_t c) const { return tokens_[c]; }
  const Spellings& spellings() const { return spellings_; }
  uint64_t fingerprint() const { return fingerprint_; }

  // The first class that writes only a space, or the number of classes.
  size_t space_class() const { return space_class_; }

  const Alphabet& alphabet() const { return alphabet_; }

  const TokenTrie& as_written() const { return as_written_; }
  // In the form of EmitForMatching.
  const TokenTrie& as_matched() const { return as_matched_; }

 private:
  const std::vector<std::string> storage_;
  const Spellings spellings_;
  const size_t space_class_;
  std::vector<Token> tokens_;
  uint64_t fingerprint_ = 0;
  const Alphabet alphabet_;
  const TokenTrie as_written_, as_matched_;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_TOKEN_TEXTS_H_
