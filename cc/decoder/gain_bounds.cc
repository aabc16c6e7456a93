#include "cc/decoder/gain_bounds.h"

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
}

// `foreign_lead` may be the text's before the space or after it.
double GainBounds::OfNewWord(int32_t token, double foreign_lead) {
  double& term = first_terms_[token];
  if (term == kUnbounded) {
    TextState state = scorer_->Start();
    scorer_->Extend(token, &state);
    term = state.readings.empty()
               ? -kUnbounded
               : scorer_->words()->Estimate(state.readings[0]);
  }
  if (term == -kUnbounded) return term;  // The lexicon has no such word.
  const Guides& guides = scorer_->guides();
  const double cost = guides.constants.switch_cost;
  // The word is modelled, goes on with a foreign passage, or starts one.
  const double best = std::max(
      {term + std::max(foreign_lead - cost, 0.0), foreign_lead, -cost});
  return guides.weights.word_bonus +
         guides.weights.lm_weight * (best - std::max(foreign_lead, 0.0));
}

}  // namespace tf_ctc::decoder
