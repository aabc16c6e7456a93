// Sets of characters, with the meanings that Python's `re` gives them.
#ifndef CC_REGEX_CHARACTER_SET_H_
#define CC_REGEX_CHARACTER_SET_H_

#include <cstdint>
#include <vector>

#include "cc/unicode/unicode.h"

namespace tf_ctc {

inline constexpr uint32_t kLastCode = 0x10ffff;

// The functions below return ranges that are sorted and do not touch.
using CharacterSet = std::vector<CodeRange>;

CharacterSet Merged(CharacterSet ranges);
CharacterSet Complement(const CharacterSet& set);

// Adds the other cases of each letter.
CharacterSet InAnyCase(const CharacterSet& set, bool only_ascii);

// The set of `\d`, `\s`, `\w`, `\D`, `\S` or `\W`, by that letter.
CharacterSet CategorySet(char letter, bool only_ascii);

}  // namespace tf_ctc

#endif  // CC_REGEX_CHARACTER_SET_H_
