// Sets of characters, with the meanings that Python's `re` gives them.
#ifndef CC_REGEX_CHARACTER_SET_H_
#define CC_REGEX_CHARACTER_SET_H_

#include <cstdint>
#include <string_view>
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

// The set of `[:digit:]` or its like, by that name. Python has none of these,
// so they follow `\d`, `\s` and `\w`. It is empty for an unknown name.
CharacterSet PosixSet(std::string_view name, bool only_ascii);

}  // namespace tf_ctc

#endif  // CC_REGEX_CHARACTER_SET_H_
