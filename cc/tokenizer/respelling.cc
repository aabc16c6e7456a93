#include "cc/tokenizer/respelling.h"

#include <algorithm>

#include "cc/unicode/letter.h"
#include "cc/unicode/words.h"

namespace tf_ctc {
namespace {

// Nobody says these aloud, as they do "+" or "&".
constexpr std::u32string_view kUnspokenPunctuation =
    U"-‐‑–—_/.,:;!?¡¿·…'’‘\"“”„«»()";

// A longer word in capitals is read as a word.
constexpr size_t kMostInitials = 5;

bool Spells(const Alphabet& alphabet, std::string_view text) {
  return alphabet.Lacking(text, /*in_any_case=*/true).empty();
}

std::string WithoutAccents(uint32_t code) {
  std::u32string folded;
  AppendFolded(code, &folded);
  std::string text;
  for (const char32_t part : folded) AppendCharacter(part, &text);
  return text;
}

// Puts spaces between the letters of each short word in capitals.
std::string WithInitialsApart(std::string_view phrase) {
  const std::vector<Letter> letters = LettersOf(phrase);
  const auto is_letter = [](const Letter& x) { return JoinsNext(x.kind); };
  const auto is_capital = [](const Letter& x) {
    return x.casing == Casing::kUpper;
  };
  std::string apart;
  for (auto word = letters.begin(); word != letters.end();) {
    const auto end =
        std::max(std::find_if_not(word, letters.end(), is_letter), word + 1);
    const bool is_initials = size_t(end - word) <= kMostInitials &&
                             std::all_of(word, end, is_capital);
    while (word != end) {
      AppendCharacter(word++->code, &apart);
      if (is_initials && word != end) apart += ' ';
    }
  }
  return apart;
}

// Matching takes I as the capital of i, but in Turkish it is that of the
// dotless i. These are the further forms of a phrase that then have to match.
std::vector<std::string> TurkicForms(std::string_view phrase,
                                     const Alphabet& alphabet) {
  std::string lower, titled;
  bool starts_word = true;
  for (const Letter& letter : LettersOf(phrase)) {
    const bool is_dotless = letter.code == 'I' || letter.code == kDotlessI;
    AppendCharacter(is_dotless ? kDotlessI : letter.code, &lower);
    AppendCharacter(!is_dotless   ? letter.code
                    : starts_word ? 'I'
                                  : kDotlessI,
                    &titled);
    starts_word = !JoinsNext(letter.kind);
  }
  std::vector<std::string> forms;
  if (lower != phrase) forms.push_back(lower);
  if (titled != phrase && alphabet.has_both_cases()) forms.push_back(titled);
  return forms;
}

}  // namespace

std::vector<std::string> Respellings(const Alphabet& alphabet,
                                     std::string_view phrase) {
  if (Spells(alphabet, phrase)) return {std::string(phrase)};
  const std::string fitted = alphabet.Fit(phrase);
  if (Spells(alphabet, fitted)) return {fitted};
  // In place of punctuation, a model writes a space or nothing.
  std::string apart, joined;
  const std::vector<Letter> letters = LettersOf(fitted);
  for (size_t i = 0; i < letters.size(); ++i) {
    const uint32_t code = letters[i].code;
    const bool is_inside_number = i > 0 && i + 1 < letters.size() &&
                                  IsNumeral(letters[i - 1].code) &&
                                  IsNumeral(letters[i + 1].code);
    std::string written;
    AppendCharacter(code, &written);
    if (!Spells(alphabet, written)) {
      if (kUnspokenPunctuation.find(code) != kUnspokenPunctuation.npos &&
          !is_inside_number) {
        if (letters[i].lower != '\'' && alphabet.has_space()) apart += ' ';
        continue;
      }
      written = alphabet.Fit(WithoutAccents(code));
    }
    apart += written;
    joined += written;
  }
  if (joined.empty() || !Spells(alphabet, joined)) return {};
  if (apart == joined) return {joined};
  return {apart, joined};
}

std::vector<std::string> MatchedForms(const Alphabet& alphabet,
                                      std::string_view phrase) {
  std::vector<std::string> forms = Respellings(alphabet, phrase);
  if (forms.empty()) return forms;
  const auto append = [&](const std::vector<std::string>& more) {
    forms.insert(forms.end(), more.begin(), more.end());
  };
  if (!alphabet.has_both_cases() && alphabet.has_space()) {
    const std::string apart = WithInitialsApart(phrase);
    if (apart != phrase) append(Respellings(alphabet, apart));
  }
  if (alphabet.is_turkic()) append(TurkicForms(forms[0], alphabet));
  return forms;
}

}  // namespace tf_ctc
