// What the guides add to a text's acoustic score, token by token. That sum is
// called the text's bias, and docs/text-decoding.md defines it.
//
//   TextState state = scorer.Start();
//   for (int32_t token : tokens) scorer.Extend(token, &state);
//   scorer.Finish(&state);
//   if (!state.readings.empty()) bias = scorer.Bias(state.readings[0]);
//
// The scorer takes each token apart into characters, and hands them to the
// language model's ModelScorer, to the hotwords and to the lexicon.
#ifndef CC_DECODER_SCORER_H_
#define CC_DECODER_SCORER_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "cc/decoder/pronouncer.h"
#include "cc/decoder/word_divider.h"

namespace tf_ctc::decoder {

class Scorer {
 public:
  explicit Scorer(const Guides& guides);
  Scorer(const Scorer&) = delete;  // Its parts refer to its guides.

  const Guides& guides() const { return guides_; }
  const TokenTexts& tokens() const { return *guides_.tokens; }
  const HotwordSet& hotwords() const { return *guides_.hotwords; }
  const Pattern* pattern() const { return guides_.pattern; }
  bool pronounces() const { return guides_.pronounces(); }
  const ModelScorer& model() const { return *model_; }
  // It is null unless the model is of words.
  const WordScorer* words() const { return words_; }

  // Whether any text has a bias other than 0.
  bool active() const { return active_; }

  // It covers the tokens, the model and the lexicon, and nothing else.
  uint64_t fingerprint() const;

  TextState Start() const;

  // A text that goes on from a reading's finished words, as after a space.
  TextState Continue(Reading reading) const;

  void Extend(int32_t token, TextState* state,
              WordTrace* trace = nullptr) const;

  // Whether a token's leading space can be added on its own, with AddSpace.
  // Extend then gives the same state as it would without that.
  bool shares_spaces() const { return shares_spaces_; }
  void AddSpace(TextState* state) const;

  // Whether ExtendPlain can take the token, if the text has just one reading.
  bool IsPlain(const TextTail& tail, int32_t token) const {
    const TokenTexts::Token& text = tokens()[token];
    return shares_spaces_ && !guides_.lexicon && text.plain_letters > 0 &&
           !tail.partial_bytes &&
           (tail.previous == LetterKind::kSpace ||
            (JoinsNext(tail.previous) && !text.starts_with_space));
  }
  // It does what Extend would, in fewer steps and without a TextState.
  void ExtendPlain(int32_t token, TextTail* tail, Reading* reading) const {
    tail->AddBytes(tokens().spellings()[token]);
    words_->AddPlainToken(tokens()[token], tail, reading);
  }

  // Ends the last word and the sentence, after which Bias is exact.
  void Finish(TextState* state) const;

  // Whether the lexicon lets Finish keep a reading.
  bool CanEnd(const Reading& reading) const {
    return !guides_.lexicon || !reading.word.has_begun ||
           reading.word.is_in_lexicon;
  }

  // It has estimates for an unfinished word and an unfinished hotword.
  double Bias(const Reading& reading) const {
    return model_->Bias(reading) + hotwords()[reading.hotword_node].earned;
  }

  // Equal for states whose biases change alike from here on, and whose texts
  // end in the same few bytes.
  uint64_t RecombinationKey(const TextTail& tail, const Reading* readings,
                            size_t count) const;

  // Sorts the readings, and drops those that are unlikely to become the best.
  void Rank(TextState* state) const {
    if (state->readings.size() > 1) RankSeveral(state);
  }

 private:
  void AddBytes(std::string_view bytes, TextState* state) const;
  void AddCharacter(const Letter& letter, TextState* state) const;
  void RankSeveral(TextState* state) const;

  const Guides guides_;
  const std::unique_ptr<const ModelScorer> model_;
  const WordScorer* const words_;
  const WordDivider divider_;
  const Pronouncer pronouncer_;
  const bool active_, shares_spaces_;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_SCORER_H_
