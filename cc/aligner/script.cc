#include "cc/aligner/script.h"

#include <algorithm>

namespace tf_ctc::aligner {
namespace {

constexpr std::u32string_view kSpokenSymbols = U"#$%&+=@£¥§°×÷€−％";
// A longer word is no word, and would widen the search without limit.
constexpr size_t kMostLetters = 200;
constexpr int32_t kMostWildcardWords = 24;
constexpr int32_t kWildcardTokens = 2;
// No token spells this. It gives a word without letters its position.
constexpr char32_t kNoLetter = '?';

// Returns 0 if no tokens spell the letters.
int32_t FewestTokens(std::u32string_view letters, const TokenLetters& tokens) {
  constexpr int32_t kNever = kMostLetters + 1;
  int32_t fewest[kMostLetters + 1] = {};
  std::fill_n(fewest + 1, letters.size(), kNever);
  for (size_t i = 0; i < letters.size(); ++i) {
    tokens.ForEachPrefix(letters.substr(i), [&](int32_t, size_t length) {
      fewest[i + length] = std::min(fewest[i + length], fewest[i] + 1);
    });
  }
  return fewest[letters.size()] % kNever;
}

// Each digit and each symbol is read as about one word, and so is each run of
// letters beside them. Long numbers add words such as "thousand". Returns 0 for
// a word of letters alone.
int32_t SpokenWordsOfSigns(std::string_view word) {
  int32_t signs = 0, runs = 0;
  bool in_run = false;
  ForEachCharacter(word, [&](Character character, std::string_view) {
    const uint32_t code = character.code;
    const bool is_mark = IsPunctuation(code);
    const bool is_sign =
        is_mark ? kSpokenSymbols.find(code) != word.npos : IsNumeral(code);
    signs += is_sign && signs < kMostWildcardWords;
    runs += !is_mark && !is_sign && !in_run && runs < kMostWildcardWords;
    in_run = !is_mark && !is_sign;
  });
  return signs ? signs + signs / 4 + runs : 0;
}

uint32_t PointsOf(std::string_view word) {
  uint32_t points = 0, last = 0;
  int32_t digits = 0;
  ForEachCharacter(word, [&](Character character, std::string_view) {
    if (IsNumeral(character.code) && digits < kMostCheckedDigits)
      points |= uint32_t{IsPoint(last)} << digits++;
    last = character.code;
  });
  return points;
}

bool IsRomanNumeral(std::string_view word) {
  word = word.substr(0, word.find_first_of(".,:;"));
  return word.size() > 1 && word.find_first_not_of("IVXL") == word.npos;
}

}  // namespace

void Script::Add(ScriptWord word, std::u32string_view word_letters) {
  word.begin = size();
  letters += word_letters;
  word.end = size();
  words.push_back(word);
}

Script Script::Of(const WrittenText& text, const TokenLetters& tokens,
                  const Asides& spoken) {
  Script script;
  std::vector<size_t> foreign;
  for (const WrittenSentence& sentence : text.sentences) {
    const size_t first = script.words.size();
    foreign.clear();
    for (size_t i = sentence.first_word; i < sentence.end_word; ++i) {
      const WrittenWord& word = text.words[i];
      if (word.aside && !spoken.count(word.aside)) continue;
      const bool is_romanised = !word.romanised.empty();
      std::u32string letters =
          tokens.Fold(is_romanised ? word.romanised : word.spoken);
      int32_t wildcard = SpokenWordsOfSigns(word.spoken);
      if (letters.empty() && !wildcard) continue;
      if (letters.empty() || letters.size() > kMostLetters)
        letters = std::u32string(1, kNoLetter);
      const int32_t fewest = FewestTokens(letters, tokens);
      if (!fewest && !wildcard) {
        foreign.push_back(script.words.size());
        script.foreign_words.push_back(i);
      }
      if (!fewest || word.is_abbreviation) wildcard = std::max(wildcard, 1);
      // As in "the fourteenth" or "twenty one".
      if (IsRomanNumeral(word.spoken)) wildcard = 2;
      const bool has_spelled_digits =
          fewest && wildcard &&
          std::any_of(letters.begin(), letters.end(), IsNumeral);
      script.Add(
          {static_cast<int32_t>(i), 0, 0,
           fewest && (!wildcard || has_spelled_digits) ? fewest
                                                       : kWildcardTokens,
           wildcard, script.words.size() == first, word.follows_space,
           is_romanised,
           static_cast<int32_t>(&sentence - text.sentences.data()),
           has_spelled_digits, has_spelled_digits ? PointsOf(word.spoken) : 0},
          letters);
    }
    // A sentence in another alphabet would match any speech at all.
    if (foreign.size() >= 3 &&
        3 * foreign.size() > 2 * (script.words.size() - first)) {
      for (const size_t w : foreign) script.words[w].wildcard_words = 0;
      script.has_foreign_sentence = true;
    }
  }
  return script;
}

}  // namespace tf_ctc::aligner
