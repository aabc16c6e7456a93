#include "cc/aligner/token_letters.h"

#include <algorithm>

namespace tf_ctc::aligner {
namespace {

// The other combining marks below Devanagari are optional vowel points, which a
// text and a model need not agree on.
constexpr uint32_t kFirstRequiredMark = 0x900;

// Unicode does not decompose these letters. Each is written as its plain form,
// and then one of the last, rarest accents.
constexpr std::u32string_view kStroked = U"æœøłđħþð";
constexpr char32_t kFirstStroke = 0x368;

// Accents that make another vowel come before tones, as tokens have them.
bool ComesFirst(char32_t accent, char32_t other) {
  const auto rank = [](char32_t x) {
    return std::pair(x != 0x302 && x != 0x306 && x != 0x31b, x);
  };
  return rank(accent) < rank(other);
}

template <class Keep>
std::u32string FoldedLetters(std::string_view text, bool keeps_accents,
                             Keep keep_combining) {
  std::u32string letters, parts;
  ForEachCharacter(text, [&](Character character, std::string_view) {
    if (IsPunctuation(character.code)) return;
    parts.clear();
    AppendFolded(character.code, &parts);
    for (const char32_t part : parts) {
      if (IsCombining(part) ? part >= kFirstRequiredMark && keep_combining(part)
                            : !IsPunctuation(part)) {
        letters += part;
      }
    }
    if (!keeps_accents || character.code < 0x80) return;
    parts.clear();
    AppendDecomposed(character.code, &parts);
    if (const size_t i = kStroked.find(ToLower(parts[0])); i != kStroked.npos)
      parts += kFirstStroke + i;
    for (const char32_t part : parts) {
      // The dot of the Turkish capital İ belongs to its case.
      if (!IsAccent(part) ||
          (part == 0x307 && !letters.empty() && letters.back() == 'i'))
        continue;
      // No letter has more than three accents.
      size_t at = letters.size();
      while (at > 0 && at + 3 > letters.size() && IsAccent(letters[at - 1]) &&
             ComesFirst(part, letters[at - 1]))
        --at;
      letters.insert(at, 1, part);
    }
  });
  return letters;
}

}  // namespace

TokenLetters::TokenLetters(const Spellings& spellings, bool keeps_accents)
    : tokens_(spellings.size()) {
  std::vector<std::string> keys(spellings.size());
  for (int32_t c = 0; c < size(); ++c) {
    const std::string_view spelling = spellings[c];
    Token& token = tokens_[c];
    const bool is_text = ToValidUtf8(spelling) == spelling;
    if (is_text) {
      token.letters =
          FoldedLetters(spelling, keeps_accents, [&](uint32_t mark) {
            combining_.insert(mark);
            return true;
          });
    }
    for (size_t i = 0, base = 0; i < token.letters.size(); ++i) {
      if (!IsAccent(token.letters[i])) {
        base = i;
      } else if (i + 1 == token.letters.size() ||
                 !IsAccent(token.letters[i + 1])) {
        accented_.insert(token.letters.substr(base, i + 1 - base));
      }
    }
    token.is_speech = !is_text || !token.letters.empty();
    token.has_digit =
        std::any_of(token.letters.begin(), token.letters.end(), IsNumeral);
    token.has_point = std::any_of(spelling.begin(), spelling.end(), IsPoint);
    has_points_ |= token.has_point;
    (token.is_speech ? speech_ : pauses_).push_back(c);
    if (spelling.empty()) {
      blank_ = c;
      continue;
    }
    token.has_leading_space = spelling.front() == ' ';
    token.has_trailing_space = spelling.back() == ' ';
    if (!token.is_speech && !token.has_trailing_space)
      token.mark = PlainMark(LastCharacter(spelling).code);
    for (const char32_t letter : token.letters)
      AppendCharacter(letter, &keys[c]);
  }
  by_letters_.emplace(keys);
  if (!accented_.empty())
    without_accents_ = std::make_unique<TokenLetters>(spellings, false);
}

const TokenLetters& TokenLetters::For(const WrittenText& text) const {
  const auto has_accents = [this](const WrittenWord& word) {
    const std::u32string letters = Fold(word.spoken);
    return !word.is_annotation() &&
           std::any_of(letters.begin(), letters.end(), IsAccent);
  };
  return !without_accents_ ||
                 std::any_of(text.words.begin(), text.words.end(), has_accents)
             ? *this
             : *without_accents_;
}

std::u32string TokenLetters::Fold(std::string_view word) const {
  const std::u32string all =
      FoldedLetters(word, !accented_.empty(),
                    [&](uint32_t mark) { return combining_.count(mark); });
  if (accented_.empty()) return all;
  std::u32string letters;
  for (size_t at = 0, end; at < all.size(); at = end) {
    for (end = at + 1; end < all.size() && IsAccent(all[end]);) ++end;
    if (IsAccent(all[at])) continue;
    // It keeps as many accents as the tokens have with this letter or apart.
    const size_t accents = std::min<size_t>(end - at - 1, 3);
    std::u32string best;
    for (uint32_t chosen = 0; chosen < 1u << accents; ++chosen) {
      std::u32string joined(1, all[at]), apart;
      for (size_t i = 0; i < accents; ++i) {
        const char32_t accent = all[at + 1 + i];
        if (chosen >> i & 1) {
          joined += accent;
        } else if (accented_.count({accent})) {
          apart += accent;
        }
      }
      if ((chosen == 0 || accented_.count(joined)) &&
          joined.size() + apart.size() >= best.size())
        best = joined + apart;
    }
    letters += best;
  }
  return letters;
}

int32_t LetterWeight(std::u32string_view letters) {
  int32_t weight = 0;
  for (const char32_t letter : letters)
    weight += IsAccent(letter) ? 0 : letter >= 0x2e80 ? 3 : 1;
  return weight;
}

uint32_t PlainMark(uint32_t code) {
  if (code == '"' || (code >= U'‘' && code <= U'‟')) return '\'';
  return code >= U'‐' && code <= U'―' ? '-' : code;
}

}  // namespace tf_ctc::aligner
