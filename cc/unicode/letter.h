// A character, with what decides where words begin and end.
#ifndef CC_UNICODE_LETTER_H_
#define CC_UNICODE_LETTER_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "cc/core/trie.h"
#include "cc/unicode/unicode.h"
#include "cc/unicode/utf8.h"

namespace tf_ctc {

enum class LetterKind : uint32_t {
  kSpace,
  kPunctuation,  // Symbols count as punctuation too.
  kUnspaced,     // A letter of a script without spaces, where any may start a
                 // word.
  kHangul,       // Korean has spaces, but joins particles to its words.
  kPlain,        // Any other letter, or a digit.
};

// Whether a word goes on past such a letter unless something else ends it.
inline bool JoinsNext(LetterKind kind) { return kind >= LetterKind::kHangul; }

// Calls `visit` on each of a code point's bytes in UTF-8.
template <class Visit>
void ForEachByte(uint32_t code, Visit visit) {
  if (code < 0x80) return visit(static_cast<char>(code));
  std::string bytes;
  AppendCharacter(code, &bytes);
  for (const char byte : bytes) visit(byte);
}

inline uint32_t WalkLetter(const Trie& trie, uint32_t node, uint32_t code) {
  if (code < 0x80) return trie.Child(node, code);
  ForEachByte(code, [&](char byte) { node = trie.Child(node, byte); });
  return node;
}

enum class Casing : uint8_t { kNone, kLower, kUpper };

// Turkish and its relatives pair these with I and i.
inline constexpr uint32_t kDotlessI = 0x131, kDottedCapitalI = 0x130;
inline constexpr uint32_t kCurlyApostrophe = 0x2019;

struct Letter {
  static Letter Of(uint32_t code) {
    const LetterKind kind = code == ' '              ? LetterKind::kSpace
                            : IsPunctuation(code)    ? LetterKind::kPunctuation
                            : IsUnspacedScript(code) ? LetterKind::kUnspaced
                            : code >= 0xac00 && code < 0xd7a4
                                ? LetterKind::kHangul
                                : LetterKind::kPlain;
    const uint32_t lower = code == kDottedCapitalI ? 'i' : ToLower(code);
    const Casing casing = lower != code           ? Casing::kUpper
                          : ToUpper(code) != code ? Casing::kLower
                                                  : Casing::kNone;
    // Greek writes a final sigma in a form of its own.
    return {code,
            code == 0x3c2              ? 0x3c3
            : code == kCurlyApostrophe ? '\''
                                       : lower,
            kind, casing, IsNumeral(code) && kind == LetterKind::kPlain};
  }

  uint32_t code;
  uint32_t lower;  // What the letter is compared as when case does not count.
  LetterKind kind;
  Casing casing = Casing::kNone;
  bool is_digit = false;
};

inline constexpr uint32_t kReplacementCharacter = 0xfffd;

inline std::vector<Letter> LettersOf(std::string_view text) {
  std::vector<Letter> letters;
  ForEachCharacter(text, [&](Character character, std::string_view) {
    letters.push_back(
        Letter::Of(character.valid ? character.code : kReplacementCharacter));
  });
  return letters;
}

// A run of letters between spaces, such as `"Don't!"`. Its core is what lies
// between the marks at its two ends.
struct Chunk {
  explicit Chunk(std::string_view text)
      : letters(LettersOf(text)), core_end(letters.size()) {
    while (core_end > 0 &&
           letters[core_end - 1].kind == LetterKind::kPunctuation)
      --core_end;
    while (core_begin < core_end &&
           letters[core_begin].kind == LetterKind::kPunctuation)
      ++core_begin;
  }

  std::string LowerCaseCore() const {
    std::string core;
    for (size_t i = core_begin; i < core_end; ++i)
      AppendCharacter(letters[i].lower, &core);
    return core;
  }

  std::vector<Letter> letters;
  size_t core_begin = 0;
  size_t core_end;
};

}  // namespace tf_ctc

#endif  // CC_UNICODE_LETTER_H_
