#include "cc/spotter/hit_list.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <tuple>

#include "cc/spotter/constants.h"

namespace tf_ctc::spotter {
namespace {

// Models are too sure of their mistakes, and a long phrase seldom fits by
// chance. So one is probably there even if the model gives it a low
// probability.
float ConfidenceOf(float probability, float letters) {
  const float cost = -std::log(std::min(probability, 1.f));
  letters = std::max(letters, 1.f);
  const float terms[] = {1, std::log(0.01f + cost), std::log(letters),
                         cost / letters, cost};
  const float logit = std::inner_product(std::begin(terms), std::end(terms),
                                         kConfidenceWeights, 0.f);
  return 1 / (1 + std::exp(-logit));
}

}  // namespace

void HitList::Add(int32_t phrase, const Ending& ending) {
  Occurrence& open = open_[phrase];
  if (ending.start >= open.likeliest.end) Close(phrase);
  open.probability += ending.probability;
  if (ending.probability > open.likeliest.probability) open.likeliest = ending;
}

void HitList::Close(int32_t phrase) {
  const auto [best, probability] = open_[phrase];
  open_[phrase] = {};
  if (probability == 0) return;
  const float confidence = ConfidenceOf(probability, best.letters);
  if (confidence >= min_confidence_)
    hits_.push_back({phrase, best.start, best.end, confidence});
}

std::vector<Hit> HitList::Finish() {
  for (size_t phrase = 0; phrase < open_.size(); ++phrase) Close(phrase);
  std::sort(hits_.begin(), hits_.end(), [](const Hit& a, const Hit& b) {
    return std::tie(a.start, a.end, a.phrase) <
           std::tie(b.start, b.end, b.phrase);
  });
  return std::move(hits_);
}

}  // namespace tf_ctc::spotter
