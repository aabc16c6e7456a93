#include "cc/decoder/token_texts.h"

#include <algorithm>
#include <utility>

#include "cc/core/hash.h"
#include "cc/decoder/hotword_set.h"

namespace tf_ctc::decoder {
namespace {

std::vector<std::string> FormsForMatching(const Spellings& spellings) {
  std::vector<std::string> forms;
  for (const std::string_view spelling : spellings) {
    std::string& form =
        forms.emplace_back(spelling.substr(0, 1) == " " ? " " : "");
    LetterKind previous = LetterKind::kSpace;
    for (const Letter& letter : LettersOf(spelling)) {
      EmitForMatching(letter, std::exchange(previous, letter.kind),
                      [&](char byte) { form += byte; });
    }
  }
  return forms;
}

}  // namespace

TokenTexts::TokenTexts(const Spellings& spellings)
    : storage_(spellings.begin(), spellings.end()),
      spellings_(storage_.begin(), storage_.end()),
      space_class_(std::find(spellings.begin(), spellings.end(), " ") -
                   spellings.begin()),
      alphabet_(spellings),
      as_written_(storage_),
      as_matched_(FormsForMatching(spellings)) {
  for (const std::string_view spelling : spellings_) {
    fingerprint_ = HashBytes(spelling, fingerprint_);
    Token& token = tokens_.emplace_back();
    // A token can also complete what three earlier bytes have begun.
    token.most_words = spelling.size() + 4;
    token.most_phrase_ends = 3 * spelling.size() + 16;
    if (ToValidUtf8(spelling) != spelling) continue;
    token.letters = LettersOf(spelling);
    token.starts_with_space = spelling.substr(0, 1) == " ";
    const auto rest = token.letters.begin() + token.starts_with_space;
    if (std::all_of(rest, token.letters.end(),
                    [](const Letter& x) { return JoinsNext(x.kind); })) {
      token.plain_letters = token.letters.end() - rest;
    }
    for (const Letter& letter : token.letters) {
      token.has_digit_or_capital |=
          letter.is_digit ||
          (letter.casing == Casing::kUpper && alphabet_.has_both_cases());
    }
    if (!alphabet_.has_bytes()) token.most_words = token.letters.size();
  }
}

}  // namespace tf_ctc::decoder
