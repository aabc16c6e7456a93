// Scores a text with a model of words.
//
// A word is scored when it ends, and WordDivider says where that is. For the
// text `"Don't!" `, it makes these calls:
//
//   BeginWord         with the marks `"`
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

#include "cc/decoder/ngram_scorer.h"

namespace tf_ctc::decoder {

class WordScorer final : public NgramScorer {
 public:
  explicit WordScorer(const Guides& guides);

  double Bias(const Reading& reading) const override;

  // The sum of the terms, in which an unfinished word counts as the likeliest
  // that it can become.
  double Estimate(const Reading& reading) const;

  // The marks are those of `tail`.
  void BeginWord(const TextTail& tail, Reading* reading) const;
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
  // A word that the user has listed is no less likely than a rare word of the
  // model, and its spelling costs at most its credits.
  double SpelledIfListed(double spelled, const Reading::Word& word) const {
    return std::max({spelled, -log_word_count_, double{-word.credit}});
  }
  void CreditMarks(const TextTail& tail, Reading* reading) const;
  void ScoreMarksBetweenWords(const TextTail& tail, Reading* reading) const;
  void ScoreWord(const TextTail& tail, uint32_t next, Reading* reading) const;

  const WordModel& words_;
  const double log_word_count_;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_WORD_SCORER_H_
