// Scores a text with a model of characters or of tokens. A "piece" is one of
// those, and is scored as soon as it is written.
#ifndef CC_DECODER_PIECE_SCORER_H_
#define CC_DECODER_PIECE_SCORER_H_

#include <cstdint>

#include "cc/decoder/ngram_scorer.h"

namespace tf_ctc::decoder {

class PieceScorer final : public NgramScorer {
 public:
  explicit PieceScorer(const Guides& guides);

  void Extend(const Letter& letter, const TextTail& before,
              Reading* reading) const override;
  void Extend(int32_t token, const TextTail& before,
              Reading* reading) const override;
  void Finish(Reading* reading) const override;
  double Bias(const Reading& reading) const override {
    return BiasWith(std::max(ExpectedLead(reading), 0.0), reading);
  }

 private:
  uint32_t FindCharacter(uint32_t code) const {
    return model_.WordAt(WalkLetter(model_.trie(), kRootNode, code));
  }
  // `kind` is that of the character, or says whether the token is a mark.
  void AddPiece(uint32_t word, LetterKind kind, Reading* reading) const;
  void AddCapital(const Letter& letter, uint32_t word, double cost,
                  Reading* reading) const;
  bool IsInNumber(const Letter& letter, const TextTail& before) const;
  void AddPieceOfNumber(uint32_t word, bool starts_number,
                        Reading* reading) const;

  const bool is_of_tokens_;
  const bool is_punctuated_;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_PIECE_SCORER_H_
