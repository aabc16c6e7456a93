// The characters that a vocabulary can write.
#ifndef CC_TOKENIZER_ALPHABET_H_
#define CC_TOKENIZER_ALPHABET_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "cc/unicode/letter.h"
#include "cc/unicode/words.h"

namespace tf_ctc {

class Alphabet {
 public:
  explicit Alphabet(const Spellings& spellings = {});

  bool has_space() const { return letters_.count(' '); }
  bool has_unspaced_script() const { return has_unspaced_script_; }
  bool has_both_cases() const { return has_upper_ && has_lower_; }
  // The share of the tokens that have several characters.
  double subword_share() const { return subword_share_; }
  // Whether enough tokens are subwords for the model to know about words.
  bool is_of_subwords() const { return subword_share() >= 0.25; }
  bool has_subwords() const { return subword_share_ > 0; }
  // Whether it can tell a dotless i from a dotted one.
  bool is_turkic() const {
    return letters_.count(kDotlessI) || letters_.count(kDottedCapitalI);
  }
  // Whether some tokens are parts of a character. They spell all but ASCII.
  bool has_bytes() const { return has_bytes_; }

  // The text in the tokens' letter case, if they have only one, and with its
  // apostrophes, and its accents composed or apart, as the tokens have them.
  std::string Fit(std::string_view text) const;

  // The text's characters that no token spells, in order and with repeats.
  // White space is never among them.
  std::string Lacking(std::string_view text, bool in_any_case) const;

 private:
  bool Has(uint32_t code, bool in_any_case) const;
  uint32_t InOwnCase(uint32_t code) const;
  size_t NameBytesAtStart(std::string_view text) const;
  std::u32string Respell(std::u32string cluster) const;

  std::vector<std::string> names_;
  std::unordered_set<uint32_t> letters_, lower_letters_;
  // The letters that have several parts, by those parts.
  std::unordered_map<std::u32string, char32_t> composed_;
  bool has_unspaced_script_ = false, has_bytes_ = false;
  double subword_share_ = 0;
  bool has_upper_ = false, has_lower_ = false;
};

}  // namespace tf_ctc

#endif  // CC_TOKENIZER_ALPHABET_H_
