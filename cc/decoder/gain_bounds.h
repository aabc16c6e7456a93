// Upper bounds on what one more token can add to a text's bias. The beam uses
// them to skip tokens that cannot reach its bar, so they never change a result.
#ifndef CC_DECODER_GAIN_BOUNDS_H_
#define CC_DECODER_GAIN_BOUNDS_H_

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "cc/decoder/text_graph.h"

namespace tf_ctc::decoder {

class GainBounds {
 public:
  // The scorer must outlive its use here.
  void Reset(const Scorer& scorer);

  // After the token, the bias is at most the text's settled bias plus this.
  double OfAnyToken(int32_t token) const {
    const TokenTexts::Token& text = scorer_->tokens()[token];
    return (text.most_words + pending_) * per_piece_ +
           text.most_phrase_ends * per_phrase_ + slack_;
  }

  // Whether the token, after any leading space, only adds letters to a word.
  bool AddsOnlyLetters(int32_t token) const {
    return scorer_->tokens()[token].plain_letters >= 0 && bounds_letters_;
  }

  // A much tighter bound for such a token, which holds for the bias itself.
  double OfLetters(const TextNode& text, int32_t token) {
    constexpr double kRounding = 1e-4;
    const TextTail& tail = text.tail;
    const TokenTexts::Token& added = scorer_->tokens()[token];
    const bool starts_word =
        tail.previous == LetterKind::kSpace || added.starts_with_space;
    if (tail.partial_bytes || !(starts_word || JoinsNext(tail.previous)))
      return kUnbounded;
    if (starts_word) return kRounding + OfNewWord(token, text.foreign_lead);
    // The word's estimate can rise where it turns into a code, or where a
    // number turns into a word such as "1st".
    const bool may_rise = added.has_digit_or_capital || tail.after_digit;
    return kRounding + added.plain_letters * per_letter_ +
           (may_rise ? text.settled_bias - text.bias : 0);
  }

 private:
  static constexpr double kUnbounded = std::numeric_limits<double>::infinity();

  // `foreign_lead` may be the text's before the space or after it.
  double OfNewWord(int32_t token, double foreign_lead) {
    double& term = first_terms_[token];
    if (term == kUnbounded) term = FirstTerm(token);
    if (term == -kUnbounded) return term;
    const Guides& guides = scorer_->guides();
    const double cost = guides.constants.code_cost;
    // The word is modelled, goes on with a foreign passage, or starts one.
    const double best = std::max(
        {term + std::max(foreign_lead - cost, 0.0), foreign_lead, -cost});
    return guides.weights.word_bonus +
           guides.weights.lm_weight * (best - std::max(foreign_lead, 0.0));
  }
  // It is -inf if the lexicon has no word that starts with the token.
  double FirstTerm(int32_t token) const;

  const Scorer* scorer_ = nullptr;
  int pending_ = 0;  // How many earlier marks and spaces a token can score.
  double per_piece_ = 0, per_phrase_ = 0, per_letter_ = 0, slack_ = 0;
  bool bounds_letters_ = false;
  // By class, the estimated terms of a word that starts with it, once known.
  std::vector<double> first_terms_;
  uint64_t fingerprint_ = 0;  // Of all that those depend on.
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_GAIN_BOUNDS_H_
