// The letter case and the class of a character.
#ifndef CC_UNICODE_UNICODE_H_
#define CC_UNICODE_UNICODE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tf_ctc {

// A character whose other case is several characters, such as "ß", is kept.
uint32_t ToLower(uint32_t code);
uint32_t ToUpper(uint32_t code);

enum class LetterCase { kSame, kUpper, kLower };

// Bytes that are not UTF-8 are kept.
std::string ChangeCase(std::string_view text, LetterCase to);

// Whether the character is punctuation, a symbol or some kind of space.
bool IsPunctuation(uint32_t code);

// Whether it modifies the character before it, as an accent does, or is
// invisible, as a soft hyphen and a byte order mark are.
bool IsCombining(uint32_t code);

bool IsNumeral(uint32_t code);
bool IsOpeningPunctuation(
    uint32_t code);                // An opening bracket or quotation mark.
bool IsWhiteSpace(uint32_t code);  // As Python's `str.split` has it.

struct CodeRange {
  bool operator<(const CodeRange& other) const {
    return std::pair(first, last) < std::pair(other.first, other.last);
  }

  uint32_t first, last;  // Both are inclusive.
};

std::vector<CodeRange> Digits();  // The decimal digits of all scripts.
std::vector<CodeRange> LettersAndNumerals();

// Whether it is a combining accent of Latin, Greek or Cyrillic.
inline bool IsAccent(uint32_t code) { return code >= 0x300 && code < 0x370; }

// Appends the character's parts, as NFD has them.
void AppendDecomposed(uint32_t code, std::u32string* parts);

// Appends the character in lower case, decomposed as by NFKD and without Latin,
// Greek or Cyrillic accents. "É" gives "e", and "ß" gives "ss".
void AppendFolded(uint32_t code, std::u32string* folded);

}  // namespace tf_ctc

#endif  // CC_UNICODE_UNICODE_H_
