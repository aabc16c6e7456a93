// Turns texts into classes, by whichever method fits the vocabulary.
#ifndef CC_TOKENIZER_ENCODER_H_
#define CC_TOKENIZER_ENCODER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cc/tokenizer/alphabet.h"
#include "cc/tokenizer/segmenter.h"
#include "cc/tokenizer/subword_encoder.h"
#include "cc/tokenizer/text_steps.h"

namespace tf_ctc {

// What happens to a text first. kFit is Alphabet::Fit.
enum class Folding { kNone, kLower, kFit };

class Encoder {
 public:
  // The arrays come as bytes. With `piece_ids`, the spellings are those of
  // Pieces. Otherwise all the parts are those of SubwordPieces.
  struct Parts {
    Spellings spellings;
    std::optional<std::string_view> piece_ids;
    std::string_view roles = {}, scores = {}, merges = {}, character_map = {};
    // If there are any, they are packed strings: a Cutting, and the TextSteps.
    std::string_view steps = {};
  };

  // Call this once, before Encode. Nothing of `parts` is kept.
  Status Build(const Parts& parts, SubwordOptions options);

  // Gives all the texts' classes end to end, and their row splits. With
  // `needs_known_text`, a text that is almost all unknown is an error.
  Status Encode(const std::vector<std::string_view>& texts, Folding folding,
                bool needs_known_text, std::vector<int32_t>* ids,
                std::vector<int64_t>* splits) const;

 private:
  Status EncodeOne(std::string_view text, EncodedLabels* labels) const;

  std::optional<Alphabet> alphabet_;
  Pieces pieces_;
  std::optional<SubwordEncoder> subwords_;
  std::optional<TextSteps> steps_;
  Cutting cutting_;
};

}  // namespace tf_ctc

#endif  // CC_TOKENIZER_ENCODER_H_
