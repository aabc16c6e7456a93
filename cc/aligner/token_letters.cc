#include "cc/aligner/token_letters.h"

namespace tf_ctc::aligner {
namespace {

// The combining marks below Devanagari are accents and optional vowel points,
// which a text and a model need not agree on.
constexpr uint32_t kFirstRequiredAccent = 0x900;

template <class Keep>
std::u32string FoldedLetters(std::string_view text, Keep keep_combining) {
  std::u32string letters, parts;
  ForEachCharacter(text, [&](Character character, std::string_view) {
    if (IsPunctuation(character.code)) return;
    parts.clear();
    AppendFolded(character.code, &parts);
    for (const char32_t part : parts) {
      if (IsCombining(part)
              ? part >= kFirstRequiredAccent && keep_combining(part)
              : !IsPunctuation(part)) {
        letters += part;
      }
    }
  });
  return letters;
}

}  // namespace

TokenLetters::TokenLetters(const Spellings& spellings)
    : tokens_(spellings.size()) {
  std::vector<std::string> keys(spellings.size());
  for (int32_t c = 0; c < size(); ++c) {
    const std::string_view spelling = spellings[c];
    Token& token = tokens_[c];
    const bool is_text = ToValidUtf8(spelling) == spelling;
    if (is_text) {
      token.letters = FoldedLetters(spelling, [&](uint32_t mark) {
        combining_.insert(mark);
        return true;
      });
    }
    token.is_speech = !is_text || !token.letters.empty();
    (token.is_speech ? speech_ : pauses_).push_back(c);
    if (spelling.empty()) continue;
    token.has_leading_space = spelling.front() == ' ';
    token.has_trailing_space = spelling.back() == ' ';
    if (!token.is_speech && !token.has_trailing_space)
      token.mark = PlainMark(LastCharacter(spelling).code);
    for (const char32_t letter : token.letters)
      AppendCharacter(letter, &keys[c]);
  }
  by_letters_.emplace(keys);
}

std::u32string TokenLetters::Fold(std::string_view word) const {
  return FoldedLetters(word,
                       [&](uint32_t mark) { return combining_.count(mark); });
}

uint32_t PlainMark(uint32_t code) {
  if (code == '"' || (code >= U'‘' && code <= U'‟')) return '\'';
  return code >= U'‐' && code <= U'―' ? '-' : code;
}

}  // namespace tf_ctc::aligner
