// The numbers of the search for phrases. They were chosen on the development
// sets of benchmarks/keyword_search.py. Costs are in nats.
#ifndef CC_SPOTTER_CONSTANTS_H_
#define CC_SPOTTER_CONSTANTS_H_

namespace tf_ctc::spotter {

// A frame's likely classes are at most this far below its best, and this many.
inline constexpr float kLikelyWithin = 10;
inline constexpr int kMostLikely = 32;

// Where the model has heard a token, no letter costs more than this.
inline constexpr float kWrongLetterCost = 11;

// For a space of the phrase that the model lacks, and for a pause inside a
// word.
inline constexpr float kMissingSpaceCost = 6, kExtraSpaceCost = 8;

// The search drops paths that have cost more than the first of these, plus the
// second for each of their letters. The third keeps probabilities within
// float32.
inline constexpr float kFirstAllowance = 10, kAllowancePerLetter = 2,
                       kMostAllowance = 75;

// A Chinese, Japanese or Korean character says as much as this many letters.
inline constexpr float kLettersInSyllable = 3;

// A logistic regression turns a hit's cost into its confidence. The terms are
// 1, log(0.01 + cost), log(letters), cost / letters and cost.
inline constexpr float kConfidenceWeights[] = {1.04, -0.62, 1.29, -1.79, -0.21};

}  // namespace tf_ctc::spotter

#endif  // CC_SPOTTER_CONSTANTS_H_
