// Scores a text with a model of words.
//
// A word is scored when it ends, and WordDivider says where that is. For the
// text `"Don't!" `, it makes these calls:
//
//   AddLeadingMarks   with the marks `"`
//   BeginWord
//   AddLetter         for D, o and n
//   FollowMark        for '
//   JoinMarks         with the marks `'`, since a letter follows
//   AddLetter         for t
//   FollowMark        for ! and "
//   EndWord           with the marks `!"`, since a space follows
#ifndef CC_DECODER_WORD_SCORER_H_
#define CC_DECODER_WORD_SCORER_H_

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "cc/decoder/ngram_scorer.h"

namespace tf_ctc::decoder {

class WordScorer final : public NgramScorer {
 public:
  explicit WordScorer(const Guides& guides);

  double Bias(const Reading& reading) const override;

  float Familiarity(std::string_view word) const override;

  // The sum of the terms, in which an unfinished word counts as the likeliest
  // that it can become.
  double Estimate(const Reading& reading) const;

  // The marks are those of `tail`.
  void AddLeadingMarks(const TextTail& tail, const Letter& next,
                       Reading* reading) const;
  void BeginWord(const TextTail& tail, Reading* reading) const {
    reading->word.is_number = guides_.profile->is_of_prose;
    reading->word.follows_number = tail.after_digit;
    reading->word.in_capitals = tail.capitals == 2;
  }
  void AddLetter(const Letter& letter, Reading* reading) const;
  void FollowMark(const Letter& mark, Reading* reading) const;
  void JoinMarks(const TextTail& tail, Reading* reading) const;
  // `next` is PunctuationModel::kSpace or kLetters.
  void EndWord(const TextTail& tail, uint32_t next, Reading* reading) const;

  // Most tokens are plain letters that begin or lengthen a word, with no mark
  // before them. This does all the scoring for such a token, hotwords included,
  // in fewer steps than going through WordDivider.
  void AddPlainToken(const TokenTexts::Token& token, TextTail* tail,
                     Reading* reading) const;

 private:
  // An unfinished word's terms if it becomes a word of the model, and if not.
  double TermIfKnown(const Reading::Word& word) const;
  double TermIfUnknown(const Reading::Word& word) const;
  // Prose cannot say which number is meant, so all numbers score alike, with
  // their marks. Further groups of digits, as in a telephone number, are free.
  double TermOfNumber(const Reading::Word& word) const {
    return -word.credit -
           (word.follows_number ? 0 : guides_.constants.number_cost);
  }
  // In a run of words in capitals, only the first pays for them.
  static float TermOfCase(const Reading::Word& word) {
    return word.in_capitals ? 0 : word.cased;
  }
  double TermOfSpelling(double spelled, bool is_listed,
                        const Reading::Word& word) const;
  void CreditMarks(const TextTail& tail, Reading* reading) const;
  void ScoreMarksBetweenWords(const TextTail& tail, Reading* reading) const;
  void ScoreWord(const TextTail& tail, uint32_t next, Reading* reading) const;

  const WordModel& words_;
  const double log_word_count_;
  // An acoustic model that writes subwords knows much about spelling itself.
  const float spelling_weight_;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_WORD_SCORER_H_
