// The part of Scorer for models of characters and of tokens.

#include <algorithm>
#include <utility>

#include "cc/decoder/scorer.h"

namespace tf_ctc::decoder {

// `kind` is that of the character, or of the token's last one.
void Scorer::ScoreUnit(uint32_t word, LetterKind kind, Reading* reading) const {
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
  const bool after_space = guides_.unit == ngram::ModelUnit::kCharacter &&
                           std::exchange(reading->owes_space, false);
  const int units = 1 + (after_space && space_word_ != ngram::kUnknownWord);
  reading->words += units;
  reading->modelled += after_space * guides_.constants.space_credit;
  reading->AddModelled(units * credit_ +
                       (is_mark && is_known) * guides_.constants.mark_credit);
  AllowSwitch(reading);
  if (is_known) return;
  const HotwordSet::Match& match = hotwords_[reading->hotword_node];
  reading->unknown_words += match.potential <= 0 && match.boost <= 0;
}

void Scorer::ScoreCharacter(const Letter& letter, Reading* reading) const {
  if (letter.kind == LetterKind::kSpace) {
    reading->owes_space = reading->words > 0;
    return;
  }
  const ModelProfile& profile = *guides_.profile;
  const auto find = [&model = *guides_.model](uint32_t code) {
    return model.WordAt(WalkLetter(model.trie(), kRootNode, code));
  };
  // Tokens that have only capitals do not mean them as capitals.
  const bool means_lower = profile.has_both_cases && !case_counts_ &&
                           letter.casing == Casing::kUpper;
  uint32_t word = find(means_lower ? profile.Lower(letter) : letter.code);
  if (word == ngram::kUnknownWord && letter.lower == '\'') {
    word = find(letter.code == '\'' ? kCurlyApostrophe : '\'');
    if (word != ngram::kUnknownWord)
      reading->AddModelled(-guides_.constants.other_form_cost);
  }
  if (word == ngram::kUnknownWord) word = find(profile.Upper(letter));
  if (word == ngram::kUnknownWord) word = find(profile.Lower(letter));
  ScoreUnit(word, letter.kind, reading);
}

void Scorer::ScoreToken(int32_t token, Reading* reading) const {
  const std::string& text = (*guides_.unit_words)[token];
  if (text.empty()) return;
  uint32_t word = guides_.model->Find(text);
  for (const auto change : {LetterCase::kLower, LetterCase::kUpper}) {
    if (word == ngram::kUnknownWord)
      word = guides_.model->Find(ChangeCase(text, change));
  }
  const TokenTexts::Token& written = tokens()[token];
  if (written.starts_with_space && reading->words > 0)
    reading->modelled += guides_.constants.space_credit;
  const bool is_mark =
      !written.letters.empty() && written.plain_letters < 0 &&
      std::all_of(
          written.letters.begin(), written.letters.end(),
          [](const Letter& x) { return x.kind <= LetterKind::kPunctuation; });
  ScoreUnit(word, is_mark ? LetterKind::kPunctuation : LetterKind::kPlain,
            reading);
}

// The text's last word has to be one that can end: with the sentence, or before
// a space or a mark.
void Scorer::EndCharacters(Reading* reading) const {
  if (reading->boundary != Boundary::kNothing) return;
  double log_prob = guides_.model->End(reading->context);
  const auto end_before = [&](uint32_t word) {
    log_prob = std::max(log_prob, guides_.model->Score(word, reading->context));
  };
  if (space_word_ != ngram::kUnknownWord) end_before(space_word_);
  for (const uint32_t mark : guides_.profile->common_marks) end_before(mark);
  reading->AddModelled(log_prob);
  AllowSwitch(reading);
}

}  // namespace tf_ctc::decoder
