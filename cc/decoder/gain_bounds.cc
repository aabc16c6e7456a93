#include "cc/decoder/gain_bounds.h"

#include <utility>

namespace tf_ctc::decoder {

// No probability is above 1, so only credits, bonuses and boosts can be gained.
void GainBounds::Reset(const Scorer& scorer) {
  scorer_ = &scorer;
  const Guides& guides = scorer.guides();
  const double credit = scorer.model().credit();
  const double all_credits =
      credit + guides.constants.mark_credit + guides.constants.space_credit;
  pending_ = scorer.words() ? TextTail::kMostMarks : 1;
  per_piece_ = std::max<double>(guides.weights.word_bonus, 0) +
               all_credits * guides.weights.lm_weight;
  per_phrase_ = scorer.hotwords().largest_boost();
  per_letter_ = credit * guides.weights.lm_weight;
  // One phone can end a word of any length.
  slack_ = scorer.pronounces() ? kUnbounded : 1e-9;
  bounds_letters_ = scorer.shares_spaces() && scorer.hotwords().empty();
  const uint64_t fingerprint =
      HashBytes(BytesOf(&guides.constants, 1), scorer.fingerprint());
  if (bounds_letters_ &&
      std::exchange(fingerprint_, fingerprint) != fingerprint)
    first_terms_.assign(scorer.tokens().size(), kUnbounded);
}

double GainBounds::FirstTerm(int32_t token) const {
  TextState state = scorer_->Start();
  // A word in capitals or a number costs least after another.
  state.tail.capitals = 2;
  state.tail.after_digit = true;
  scorer_->Extend(token, &state);
  return state.readings.empty() ? -kUnbounded
                                : scorer_->words()->Estimate(state.readings[0]);
}

}  // namespace tf_ctc::decoder
