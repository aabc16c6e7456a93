#include "cc/decoder/confidence.h"

#include <utility>

namespace tf_ctc::decoder {
namespace {

// Below this many nats, less evidence against a word says little more.
constexpr float kLeastEvidence = 0.01, kMostEvidence = 1e4;

// From about this many acoustic nats on, each further one divides a word's odds
// by e. The frames are then more likely to hold something that the guides
// forbid.
constexpr float kOverruling = 5;

// It takes NaN, which a damaged state may hold, to the nearer limit too.
float Bounded(float nats) {
  return std::fmax(std::fmin(nats, kMostEvidence), 0);
}

float Softplus(float x) {
  return std::max(x, 0.f) + std::log1p(std::exp(-std::abs(x)));
}

float Sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

}  // namespace

WordFeatures FeaturesOf(const Evidence& sum, float familiarity) {
  const float nats = Bounded(-sum.log_prob);
  const float surprise = std::log(kLeastEvidence + nats),
              doubt = std::log(kLeastEvidence + Bounded(sum.doubt));
  return {surprise, doubt, surprise * doubt,
          familiarity - Softplus(nats - kOverruling)};
}

Rating Rate(const Calibration& calibration, std::vector<WordFeatures> features,
            float rest) {
  Rating rating = {std::move(features), {}, 1};
  rating.words.reserve(rating.features.size());
  const auto [intercept, by_surprise, by_doubt, by_both] = calibration.word;
  double product = 1;
  for (const WordFeatures& x : rating.features) {
    const float word =
        Sigmoid(intercept + by_surprise * x.surprise + by_doubt * x.doubt +
                by_both * x.both + x.offset);
    rating.words.push_back(word);
    rating.text = std::min(rating.text, word);
    product *= word;
  }
  // A text is never likelier than its least likely word.
  if (0 < product && product < 1) {
    const float logit = std::log(product / (1 - product));
    product = Sigmoid(calibration.text[0] + calibration.text[1] * logit);
  }
  rating.text =
      std::min<float>(rating.text, product) * std::exp(-Bounded(-rest));
  return rating;
}

}  // namespace tf_ctc::decoder
