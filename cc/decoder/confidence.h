// Estimates the probability that a word, or a whole text, is right.
#ifndef CC_DECODER_CONFIDENCE_H_
#define CC_DECODER_CONFIDENCE_H_

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "cc/unicode/words.h"

namespace tf_ctc::decoder {

// The inputs of a logistic regression for a word.
struct WordFeatures {
  float surprise;  // The log of minus its acoustic log-probability.
  float doubt;     // The log of its Evidence::doubt.
  float both;      // The product of those two.
  // This is added to the logit and never fitted. It has the word's familiarity
  // to the language model, and a penalty if the search overruled the frames.
  float offset;
};

// Each list starts with an intercept. The defaults are those that
// benchmarks/confidence.py fits to the twelve development sets together.
struct Calibration {
  std::array<float, 4> word = {-0.22, -0.38, -0.61, -0.03};
  // The feature is the logit of the product of the words' probabilities.
  std::array<float, 2> text = {0.36, 0.81};
};

struct Rating {
  std::vector<WordFeatures> features;
  std::vector<float> words;
  float text = 0;
};

// Minus the log of the share of the hypotheses `with` a word.
inline float DoubtOf(float with, float without) {
  return without > 0 ? std::log1p(without / std::max(with, 1e-20f)) : 0;
}

// `sum` is over a word's tokens and the spaces beside them.
WordFeatures FeaturesOf(const Evidence& sum, float familiarity);

// `rest` is the acoustic log-probability that no word accounts for.
Rating Rate(const Calibration& calibration, std::vector<WordFeatures> features,
            float rest);

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_CONFIDENCE_H_
