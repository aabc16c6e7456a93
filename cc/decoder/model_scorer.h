// What a language model adds to a reading, as the text grows.
//
// This class stands for having no model. WordScorer and PieceScorer derive from
// it, and `Scorer` chooses one of the three.
#ifndef CC_DECODER_MODEL_SCORER_H_
#define CC_DECODER_MODEL_SCORER_H_

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "cc/decoder/guides.h"
#include "cc/decoder/text_state.h"

namespace tf_ctc::decoder {

class ModelScorer {
 public:
  // The guides must outlive it.
  explicit ModelScorer(const Guides& guides) : guides_(guides) {}
  virtual ~ModelScorer() = default;

  virtual void Start(Reading*) const {}

  // Each token comes after its characters. Both come with the tail of the text
  // before them.
  virtual void Extend(const Letter&, const TextTail& before,
                      Reading* reading) const {
    reading->words += before.previous == LetterKind::kSpace;
  }
  virtual void Extend(int32_t /*token*/, const TextTail&, Reading*) const {}

  // Ends the sentence.
  virtual void Finish(Reading*) const {}

  // The weighted score, with an estimate for what is not scored yet.
  virtual double Bias(const Reading& reading) const {
    return SettledBias(reading);
  }

  // The weighted score without that estimate, which is never positive.
  double SettledBias(const Reading& reading) const {
    return BiasWith(std::max(reading.sums.foreign_lead(), 0.0), reading);
  }

  // What the model adds to the logit of the confidence in a result's word.
  virtual float Familiarity(std::string_view /*word*/) const { return 0; }

  // What each character gets for being written, or each token of a model of
  // tokens. See ScoreConstants::credit_discount.
  virtual double credit() const { return 0; }

 protected:
  double BiasWith(double term, const Reading& reading) const {
    const Weights& weights = guides_.weights;
    return weights.lm_weight * (reading.sums.modelled + term) +
           double{weights.word_bonus} * reading.words -
           double{weights.unknown_penalty} * reading.unknown_words +
           reading.boost;
  }

  const Guides& guides_;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_MODEL_SCORER_H_
