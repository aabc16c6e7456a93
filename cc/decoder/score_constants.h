// The numbers in a text's score that do not come from the language model.
// docs/architecture.md defines the terms, and benchmarks/fit_score.py fits
// them.
#ifndef CC_DECODER_SCORE_CONSTANTS_H_
#define CC_DECODER_SCORE_CONSTANTS_H_

#include "cc/ngram/ngram_model.h"

namespace tf_ctc::decoder {

// They are in nats, before `lm_weight` multiplies them.
struct ScoreConstants {
  static ScoreConstants For(ngram::ModelUnit unit) {
    return unit == ngram::ModelUnit::kWord
               ? ScoreConstants{0.72, 2.18, 0, 18, 40, 5, 2.5, 2, 4, 0}
               : ScoreConstants{1.74, 0.84, 1.8, 8.77, 25, 3, 1.5, 0, 5, 6};
  }

  // A model charges for every character or token, so on its own it prefers the
  // shortest text. Each gets a credit: the entropy of the model's characters or
  // tokens, less this.
  float credit_discount;
  // Recognisers drop marks and spaces more often than they add them.
  float mark_credit, space_credit;
  // For entering or leaving a foreign passage, which the model does not judge.
  // The first is for a passage of codes, and the second for any other.
  float code_cost, language_cost;
  // For each letter of an ordinary word inside a passage of codes.
  float letter_toll;
  // For each way in which a word differs from the model's form of it.
  float other_form_cost;
  // For each word that a model of words lacks, besides its spelling.
  float unknown_word_cost;
  // What a model of prose charges for a number, whatever its digits are.
  float number_cost;
  // What a model of characters charges for reading capitals as small letters.
  // It is paid once for a run of them.
  float capitals_cost;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_SCORE_CONSTANTS_H_
