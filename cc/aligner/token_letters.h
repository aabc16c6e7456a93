// The letters that each class of a vocabulary spells.
//
// Texts and tokens are compared by their folded letters alone. Case,
// punctuation and word boundaries play no part. An accent is a letter after its
// base, and counts where the tokens have it.
#ifndef CC_ALIGNER_TOKEN_LETTERS_H_
#define CC_ALIGNER_TOKEN_LETTERS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "cc/tokenizer/token_trie.h"
#include "cc/transcript/written_text.h"
#include "cc/unicode/letter.h"
#include "cc/unicode/words.h"

namespace tf_ctc::aligner {

class TokenLetters {
 public:
  struct Token {
    std::u32string letters;
    // A token is speech if it has letters, or stands for unknown ones. The
    // others are pauses: the blank, word separators and punctuation.
    bool is_speech = false;
    bool has_leading_space = false, has_trailing_space = false;
    uint32_t mark = 0;  // The punctuation that a pause writes, if any.
    bool has_digit = false;
    bool has_point = false;  // See IsPoint.
  };

  // A spelling that is not UTF-8 stands for unknown letters.
  explicit TokenLetters(const Spellings& spellings, bool keeps_accents = true);
  TokenLetters(const TokenLetters&) = delete;

  // A text that has no accents at all may have been typed without them, so it
  // is compared with tokens that have lost theirs.
  const TokenLetters& For(const WrittenText& text) const;

  int32_t size() const { return tokens_.size(); }
  const Token& operator[](int32_t c) const { return tokens_[c]; }
  const std::vector<int32_t>& pauses() const { return pauses_; }
  int32_t blank() const { return blank_; }  // Or any class that writes nothing.
  bool has_points() const { return has_points_; }
  const std::vector<int32_t>& speech() const { return speech_; }

  // The letters of a word, without the combining marks that no token has.
  std::u32string Fold(std::string_view word) const;

  // Calls `visit(class, length)` for each token that spells a start of `text`.
  template <class Visit>
  void ForEachPrefix(std::u32string_view text, Visit visit) const {
    uint32_t node = kRootNode;
    for (size_t length = 1; length <= text.size(); ++length) {
      node = WalkLetter(by_letters_->trie(), node, text[length - 1]);
      if (node == kAbsent) return;
      by_letters_->ForEachClassAt(node, [&](uint32_t c) { visit(c, length); });
    }
  }

 private:
  std::vector<Token> tokens_;
  std::vector<int32_t> pauses_, speech_;
  int32_t blank_ = 0;
  bool has_points_ = false;
  std::unordered_set<uint32_t> combining_;
  // The letters with accents, and the accents that start a token.
  std::unordered_set<std::u32string> accented_;
  std::unique_ptr<const TokenLetters> without_accents_;
  std::optional<TokenTrie> by_letters_;  // The constructor always sets it.
};

// Whether a mark between two digits is part of their number.
constexpr bool IsPoint(uint32_t code) { return code == '.' || code == ','; }

// How much some letters say. A Han character or a kana counts as 3 Latin ones.
int32_t LetterWeight(std::u32string_view letters);

// Gives all quotation marks one code, and all dashes another.
uint32_t PlainMark(uint32_t code);

}  // namespace tf_ctc::aligner

#endif  // CC_ALIGNER_TOKEN_LETTERS_H_
