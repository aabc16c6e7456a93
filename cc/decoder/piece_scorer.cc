#include "cc/decoder/piece_scorer.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace tf_ctc::decoder {
namespace {

bool IsOfTokens(const Guides& guides) {
  return guides.unit == ngram::ModelUnit::kToken;
}

// How the model writes a space.
std::string_view SpaceName(const Guides& guides) {
  const size_t index = IsOfTokens(guides) ? guides.tokens->space_class() : 0;
  return index < guides.unit_words->size()
             ? std::string_view((*guides.unit_words)[index])
             : "";
}

// The model's word for a space is often a mark, such as "|", and does not
// count.
bool IsPunctuated(const Guides& guides) {
  const std::string_view name = SpaceName(guides);
  const uint32_t space = guides.model->Find(name);
  double share = guides.profile->punctuated_share;
  if (space != ngram::kUnknownWord && !IsName(name))
    share -= guides.model->UnigramProbability(space);
  return share >= kLeastShare;
}

}  // namespace

PieceScorer::PieceScorer(const Guides& guides)
    : NgramScorer(guides, guides.profile->word_entropy,
                  guides.profile->lowest_log_prob,
                  IsOfTokens(guides) ? ngram::kUnknownWord
                                     : guides.model->Find(SpaceName(guides))),
      is_of_tokens_(IsOfTokens(guides)),
      is_punctuated_(IsPunctuated(guides)) {}

void PieceScorer::AddPiece(uint32_t word, LetterKind kind,
                           Reading* reading) const {
  const bool is_known = word != ngram::kUnknownWord;
  const bool is_mark = kind == LetterKind::kPunctuation;
  if (is_mark && !is_known && !is_punctuated_) {
    reading->boundary = Boundary::kSentence;
    return;
  }
  const Boundary after = is_mark           ? Boundary::kSentence
                         : JoinsNext(kind) ? Boundary::kNothing
                                           : Boundary::kWord;
  AddModelWord(word, after, reading);
  const bool after_space =
      !is_of_tokens_ && std::exchange(reading->owes_space, false);
  const int pieces = 1 + (after_space && space_word_ != ngram::kUnknownWord);
  reading->words += pieces;
  reading->sums.modelled += after_space * guides_.constants.space_credit;
  reading->sums.Add(pieces * credit_ +
                    (is_mark && is_known) * guides_.constants.mark_credit);
  AllowSwitch(&reading->sums);
  if (is_known) return;
  const HotwordSet::Match& match = (*guides_.hotwords)[reading->hotword_node];
  reading->unknown_words += match.potential <= 0 && match.boost <= 0;
}

// A corpus has few words in capitals. So a capital that follows others gets the
// better of its own term and, at a cost, that of its small letter.
void PieceScorer::AddCapital(const Letter& letter, uint32_t word, double cost,
                             Reading* reading) const {
  Reading small = *reading;
  small.sums.Add(-cost);
  AddPiece(FindCharacter(guides_.profile->Lower(letter)), letter.kind, &small);
  AddPiece(word, letter.kind, reading);
  if (small.sums.modelled > reading->sums.modelled) *reading = small;
}

// A digit that follows a letter is part of a word, which the model may judge.
bool PieceScorer::IsInNumber(const Letter& letter,
                             const TextTail& before) const {
  if (!guides_.profile->is_of_prose) return false;
  return before.after_digit
             ? letter.is_digit || letter.kind == LetterKind::kPunctuation
             : letter.is_digit && !JoinsNext(before.previous);
}

// Prose cannot say which number is meant, so all numbers score alike. The piece
// still becomes the context of the next one.
void PieceScorer::AddPieceOfNumber(uint32_t word, bool starts_number,
                                   Reading* reading) const {
  TermSums sums = reading->sums;
  sums.modelled += reading->owes_space * guides_.constants.space_credit;
  if (starts_number) sums.Add(-guides_.constants.number_cost);
  AllowSwitch(&sums);
  const uint32_t unknown_words = reading->unknown_words;
  AddPiece(word, LetterKind::kPunctuation, reading);
  reading->sums = sums;
  reading->unknown_words = unknown_words;
}

void PieceScorer::Extend(const Letter& letter, const TextTail& before,
                         Reading* reading) const {
  if (letter.kind == LetterKind::kSpace) {
    reading->sums.code_lead -= TollOf(reading->word);
    AllowSwitch(&reading->sums);
  }
  if (is_of_tokens_) return;
  if (letter.kind == LetterKind::kSpace) {
    reading->owes_space = reading->words > 0;
    return;
  }
  const ModelProfile& profile = *guides_.profile;
  // Tokens that have only capitals do not mean them as capitals.
  const bool means_lower = profile.has_both_cases && !case_counts_ &&
                           letter.casing == Casing::kUpper;
  uint32_t word =
      FindCharacter(means_lower ? profile.Lower(letter) : letter.code);
  if (word == ngram::kUnknownWord && letter.lower == '\'') {
    word = FindCharacter(letter.code == '\'' ? kCurlyApostrophe : '\'');
    if (word != ngram::kUnknownWord)
      reading->sums.Add(-guides_.constants.other_form_cost);
  }
  if (word == ngram::kUnknownWord) word = FindCharacter(profile.Upper(letter));
  if (word == ngram::kUnknownWord) word = FindCharacter(profile.Lower(letter));
  const bool follows_capitals =
      before.capitals == 2 || (before.capitals && JoinsNext(before.previous));
  if (IsInNumber(letter, before)) {
    AddPieceOfNumber(word, !before.after_digit, reading);
  } else if (case_counts_ && letter.casing == Casing::kUpper &&
             follows_capitals) {
    const bool is_second = before.capitals == 1;
    AddCapital(letter, word, is_second * guides_.constants.capitals_cost,
               reading);
  } else {
    AddPiece(word, letter.kind, reading);
  }
}

void PieceScorer::Extend(int32_t token, const TextTail& before,
                         Reading* reading) const {
  if (!is_of_tokens_) return;
  const std::string& text = (*guides_.unit_words)[token];
  if (text.empty()) return;
  uint32_t word = model_.Find(text);
  for (const auto change : {LetterCase::kLower, LetterCase::kUpper}) {
    if (word == ngram::kUnknownWord)
      word = model_.Find(ChangeCase(text, change));
  }
  const TokenTexts::Token& written = (*guides_.tokens)[token];
  if (written.starts_with_space && reading->words > 0)
    reading->sums.modelled += guides_.constants.space_credit;
  TextTail tail = before;
  bool is_in_number = written.letters.size() > written.starts_with_space;
  for (const Letter& letter : written.letters) {
    is_in_number &=
        letter.kind == LetterKind::kSpace || IsInNumber(letter, tail);
    tail.Add(letter, /*both_cases=*/false);
  }
  if (is_in_number) return AddPieceOfNumber(word, !before.after_digit, reading);
  const bool is_mark =
      !written.letters.empty() && written.plain_letters < 0 &&
      std::all_of(
          written.letters.begin(), written.letters.end(),
          [](const Letter& x) { return x.kind <= LetterKind::kPunctuation; });
  AddPiece(word, is_mark ? LetterKind::kPunctuation : LetterKind::kPlain,
           reading);
}

// With a model of characters, the text's last word has to be one that can end:
// with the sentence, or before a space or a mark.
void PieceScorer::Finish(Reading* reading) const {
  if (!is_of_tokens_ && reading->boundary == Boundary::kNothing) {
    double log_prob = model_.End(reading->context);
    const auto end_before = [&](uint32_t word) {
      log_prob = std::max(log_prob, model_.Score(word, reading->context));
    };
    if (space_word_ != ngram::kUnknownWord) end_before(space_word_);
    for (const uint32_t mark : guides_.profile->common_marks) end_before(mark);
    reading->sums.Add(log_prob);
    AllowSwitch(&reading->sums);
  }
  NgramScorer::Finish(reading);
}

}  // namespace tf_ctc::decoder
