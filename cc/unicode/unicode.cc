#include "cc/unicode/unicode.h"

#include <algorithm>

#include "cc/unicode/utf8.h"

namespace tf_ctc {
namespace {

using Run = CodeRange;

// Every `stride`th character of the run has its other case `shift` away.
struct CaseRun {
  uint32_t first, last, stride;
  int32_t shift;
};

// Zeros fill the places that a character does not need.
struct Replacement {
  char32_t code, first, second = 0, third = 0;
};

#include "cc/unicode/unicode_table.inc"

template <class R, size_t kCount>
const R* Find(const R (&runs)[kCount], uint32_t code) {
  const R* run = std::partition_point(
      runs, runs + kCount, [code](const R& r) { return r.last < code; });
  return run < runs + kCount && run->first <= code ? run : nullptr;
}

template <size_t kCount>
const Replacement* Find(const Replacement (&table)[kCount], uint32_t code) {
  const Replacement* found = std::partition_point(
      table, table + kCount,
      [code](const Replacement& x) { return x.code < code; });
  return found < table + kCount && found->code == code ? found : nullptr;
}

uint32_t Shifted(const CaseRun* run, uint32_t code) {
  return run && (code - run->first) % run->stride == 0 ? code + run->shift
                                                       : code;
}

}  // namespace

uint32_t ToLower(uint32_t code) {
  if (code < 0x80) return code - 'A' < 26 ? code + 32 : code;
  return Shifted(Find(kToLower, code), code);
}

uint32_t ToUpper(uint32_t code) {
  if (code < 0x80) return code - 'a' < 26 ? code - 32 : code;
  return Shifted(Find(kToUpper, code), code);
}

std::string ChangeCase(std::string_view text, LetterCase to) {
  if (to == LetterCase::kSame) return std::string(text);
  const auto change = to == LetterCase::kUpper ? ToUpper : ToLower;
  std::string changed;
  ForEachCharacter(text, [&](Character character, std::string_view bytes) {
    if (character.code == U'İ' && change == ToLower) {
      changed += "i\u0307";  // No other lower case has two characters.
    } else if (character.valid) {
      AppendCharacter(change(character.code), &changed);
    } else {
      changed += bytes;
    }
  });
  return changed;
}

bool IsPunctuation(uint32_t code) {
  return (code | 32) - 'a' >= 26 && Find(kPunctuation, code);
}

bool IsCombining(uint32_t code) {
  return code - ' ' >= 95 && Find(kCombining, code);
}

bool IsNumeral(uint32_t code) {
  return code < 0x80 ? code - '0' < 10 : Find(kNumerals, code) != nullptr;
}

std::vector<CodeRange> Digits() {
  return {std::begin(kDigits), std::end(kDigits)};
}

std::vector<CodeRange> LettersAndNumerals() {
  return {std::begin(kLettersAndNumerals), std::end(kLettersAndNumerals)};
}

bool IsOpeningPunctuation(uint32_t code) {
  return Find(kOpeningPunctuation, code);
}

bool IsWhiteSpace(uint32_t code) {
  if (code < 0x80) return code - '\t' < 5 || code - 0x1c < 5;
  return code - 0x2000 < 11 ||
         std::u32string_view(U"\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000")
                 .find(code) != std::u32string_view::npos;
}

void AppendDecomposed(uint32_t code, std::u32string* parts) {
  // A Hangul syllable is one of 19 initials, 21 vowels and 27 finals or none.
  if (const uint32_t syllable = code - 0xac00; syllable < 19 * 21 * 28) {
    parts->push_back(0x1100 + syllable / (21 * 28));
    parts->push_back(0x1161 + syllable / 28 % 21);
    if (syllable % 28) parts->push_back(0x11a7 + syllable % 28);
    return;
  }
  const Replacement* const found = Find(kDecompositions, code);
  if (!found) return parts->push_back(code);
  AppendDecomposed(found->first, parts);
  if (found->second) parts->push_back(found->second);
}

void AppendFolded(uint32_t code, std::u32string* folded) {
  if (code < 0x80) return folded->push_back(ToLower(code));
  std::u32string parts;
  AppendDecomposed(code, &parts);
  for (const char32_t part : parts) {
    if (const Replacement* const fold = Find(kFolds, part)) {
      for (const char32_t x : {fold->first, fold->second, fold->third}) {
        if (x) folded->push_back(x);
      }
    } else if (!IsAccent(part)) {
      folded->push_back(ToLower(part));
    }
  }
}

}  // namespace tf_ctc
