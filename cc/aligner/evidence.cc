#include "cc/aligner/evidence.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace tf_ctc::aligner {
namespace {

// Unrelated text typically gets this fit, because the search chose its frames.
constexpr double kLuckyFit = 0.15;
// Evidence is in nats, very roughly. A letter gives this much times the square
// of its fit beyond luck, and a sentence loses this much times its misfit.
constexpr double kLetterEvidence = 3;
constexpr double kMisfitCost = 6;
// What a sentence of nothing but wildcards loses.
constexpr double kUncheckedCost = 1;
// A gap pays these for the logarithms of its words of speech and of text.
constexpr double kSpeechGapCost = 2;
constexpr double kTextGapCost = 0.5;
constexpr double kLettersPerWord = 5;
// A link of the chain looks this many sentences back, and to the best before.
constexpr int kLookBack = 64;

// A neighbour is at most this many sentences from a proven one.
constexpr int kNearSentences = 3;
// It needs a clear fit if it is further from that one than the time of this
// many tokens, where it has had more places to choose from.
constexpr double kNearTokens = 50;
constexpr double kClearFit = 0.4;
// The fit of fewer letters than these says nothing.
constexpr int32_t kFewLetters = 6;

double EvidenceOf(const SentenceFit& sentence) {
  const double gain = sentence.fit - kLuckyFit;
  return sentence.letters == 0
             ? 0
             : kLetterEvidence * sentence.letters * gain * std::abs(gain) -
                   kMisfitCost * (1 - sentence.fit);
}

std::vector<int> FindProven(const std::vector<SentenceFit>& fits,
                            const Recording& recording,
                            const TokenLetters& tokens, const Script& script) {
  std::vector<double> heard(recording.size() + 1);
  for (int32_t t = 0; t < recording.size(); ++t) {
    heard[t + 1] =
        heard[t] +
        recording[t].speech * tokens[recording[t].best_class].letters.size();
  }
  // Here -1 stands for the start of both text and speech, and `count` for the
  // end.
  const int count = fits.size();
  const auto gap_cost = [&](int before, int after) {
    const double speech =
        (after < count ? heard[fits[after].start] : heard.back()) -
        (before < 0 ? 0 : heard[fits[before].end]);
    const double text =
        (after < count ? fits[after].first_position : script.size()) -
        (before < 0 ? 0 : fits[before].end_position);
    return kSpeechGapCost *
               std::log1p(std::max(speech, 0.0) / kLettersPerWord) +
           kTextGapCost * std::log1p(text / kLettersPerWord);
  };
  std::vector<double> totals(count + 1);
  std::vector<int> links(count + 1);
  const auto total_of = [&](int i) { return i < 0 ? 0 : totals[i]; };
  for (int i = 0, best = -1; i <= count; ++i) {
    links[i] = best;
    totals[i] = total_of(best) - gap_cost(best, i);
    for (int before = std::max(i - kLookBack, -1); before < i; ++before) {
      const double total = total_of(before) - gap_cost(before, i);
      if (total > totals[i]) totals[i] = total, links[i] = before;
    }
    if (i == count) break;
    totals[i] += fits[i].letters ? EvidenceOf(fits[i]) : -kUncheckedCost;
    if (totals[i] > total_of(best)) best = i;
  }
  std::vector<int> proven;
  double evidence = 0;
  for (int i = links[count]; i >= 0; i = links[i]) {
    proven.push_back(i);
    evidence += EvidenceOf(fits[i]);
  }
  // A text does not belong to a recording merely because it fills it.
  return evidence >= 0 ? proven : std::vector<int>();
}

}  // namespace

std::vector<bool> FindSpoken(const std::vector<SentenceFit>& fits,
                             const Recording& recording,
                             const TokenLetters& tokens, const Script& script) {
  std::vector<bool> is_spoken(fits.size());
  const int count = fits.size();
  for (const int proven : FindProven(fits, recording, tokens, script)) {
    is_spoken[proven] = true;
    for (int i = std::max(proven - kNearSentences, 0);
         i < count && i <= proven + kNearSentences; ++i) {
      if (std::abs(fits[i].rank - fits[proven].rank) > kNearSentences) continue;
      const int32_t frames = std::max(fits[i].start - fits[proven].end,
                                      fits[proven].start - fits[i].end);
      const bool is_near = frames <= kNearTokens * recording.frames_per_token();
      if (fits[i].letters < kFewLetters ||
          fits[i].fit >= (is_near ? kLuckyFit : kClearFit))
        is_spoken[i] = true;
    }
  }
  return is_spoken;
}

}  // namespace tf_ctc::aligner
