// How a model of words uses punctuation. A mark is any character that is
// neither a letter, a digit nor a space.
#ifndef CC_DECODER_PUNCTUATION_MODEL_H_
#define CC_DECODER_PUNCTUATION_MODEL_H_

#include <cstdint>
#include <unordered_map>

#include "cc/decoder/model_profile.h"

namespace tf_ctc::decoder {

inline uint32_t ExtendHash(uint32_t hash, uint32_t code) {
  return Mix(hash, code) >> 32;
}

// The marks at one end of a word, other than those that are words themselves.
struct Affix {
  uint32_t hash = 0;
  float log_prob = 0;  // Of such marks on any word.
};

// It is a bigram model of marks, spaces and runs of letters, estimated from the
// model's words. Marks are given as `Letter::lower`.
class PunctuationModel {
 public:
  static constexpr uint32_t kSpace = ' ', kLetters = 'a';

  PunctuationModel(const ngram::NgramModel& model, const ModelProfile& profile);

  bool Has(uint32_t mark) const { return symbols_.count(mark); }

  // Gives kAbsent unless the model mostly has the mark as a word of its own.
  uint32_t WordOf(uint32_t mark) const;

  // Each of `before` and `after` is kSpace or kLetters. A model without
  // punctuation has no opinion on the marks that it lacks.
  Affix Read(uint32_t before, const uint32_t* marks, uint32_t count,
             uint32_t after) const {
    return count ? ReadMarks(before, marks, count, after)
                 : bare_[after == kSpace];
  }

 private:
  struct Symbol {
    double share = 0;  // How often it comes in a word, on average.
    double kinds = 0;  // How many different symbols follow it.
    double alone = 0;  // The probability of `word`.
    uint32_t word = kAbsent;
  };

  double LogProb(uint32_t previous, uint32_t next) const;
  Affix ReadMarks(uint32_t before, const uint32_t* marks, uint32_t count,
                  uint32_t after) const;

  const bool is_punctuated_;
  const double rare_share_;  // It stands for one occurrence in the corpus.
  double total_share_ = 0;
  std::unordered_map<uint32_t, Symbol> symbols_;
  std::unordered_map<uint64_t, double> pair_shares_;
  Affix bare_[2];  // The start and the end of a word without marks.
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_PUNCTUATION_MODEL_H_
