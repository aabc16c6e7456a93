#include "cc/decoder/ngram_scorer.h"

#include <limits>

namespace tf_ctc::decoder {

NgramScorer::NgramScorer(const Guides& guides, double entropy,
                         double least_unknown, uint32_t space_word)
    : ModelScorer(guides),
      model_(*guides.model),
      credit_(std::max(0.0, entropy - guides.constants.credit_discount)),
      unknown_lift_(std::max(0.0, least_unknown - model_.unknown_log_prob())),
      space_word_(space_word),
      case_counts_(guides.profile->has_both_cases &&
                   guides.tokens->alphabet().has_both_cases() &&
                   !guides.pronounces()) {}

void NgramScorer::Start(Reading* reading) const {
  reading->context = model_.Start();
  reading->sums = {0, -guides_.constants.code_cost,
                   -guides_.constants.language_cost};
}

// A line of print may stop inside a sentence, so the probability of </s> goes
// into `lm_score`, but is no term.
void NgramScorer::Finish(Reading* reading) const {
  reading->log_prob += model_.End(reading->context);
  reading->boundary = Boundary::kSentence;
}

// A line of print may start inside a sentence. So for as long as the context
// reaches back to <s>, a word gets the better of that and of a plain space.
double NgramScorer::AdvanceModel(uint32_t word, Reading* reading) const {
  ngram::Context& context = reading->context;
  const int length = guides_.context_words();
  const int start = std::find(context.begin(), context.begin() + length,
                              ngram::kSentenceStart) -
                    context.begin();
  double inside = -std::numeric_limits<double>::infinity();
  if (start < length) {
    context[start] = space_word_ == ngram::kUnknownWord ? kAbsent : space_word_;
    inside = model_.Score(word, context);
    context[start] = ngram::kSentenceStart;
  }
  int order = 0;
  const double log_prob = model_.Advance(word, &context, &order);
  reading->spent_context = start < length ? 0 : std::max(length - order, 0);
  reading->log_prob += log_prob;
  // Far fewer words start a sentence than follow a space.
  const bool is_first =
      start == 0 && length > 0 && space_word_ != ngram::kUnknownWord;
  return std::max(log_prob - is_first * guides_.constants.other_form_cost,
                  inside);
}

// A corpus with a sentence on each line never shows what follows a full stop.
// So after a mark, a word gets the better of going on and of a new sentence.
void NgramScorer::AddModelWord(uint32_t word, Boundary after,
                               Reading* reading) const {
  double other = -std::numeric_limits<double>::infinity();
  if (reading->boundary == Boundary::kSentence &&
      reading->context[0] != ngram::kSentenceStart)
    other = model_.End(reading->context) + model_.Score(word, model_.Start());
  double log_prob = 0;
  if (space_word_ != ngram::kUnknownWord && reading->owes_space)
    log_prob = AdvanceModel(space_word_, reading);
  log_prob += AdvanceModel(word, reading);
  reading->sums.Add(std::max(log_prob, other) +
                    (word == ngram::kUnknownWord ? unknown_lift_ : 0));
  reading->boundary = after;
}

}  // namespace tf_ctc::decoder
