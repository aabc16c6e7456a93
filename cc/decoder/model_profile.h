// What a language model's unigrams show about the text that it was made from.
#ifndef CC_DECODER_MODEL_PROFILE_H_
#define CC_DECODER_MODEL_PROFILE_H_

#include <cstdint>
#include <vector>

#include "cc/ngram/ngram_model.h"
#include "cc/unicode/letter.h"

namespace tf_ctc::decoder {

// A corpus has been cleaned of whatever has less of the model's probability.
inline constexpr double kLeastShare = 0.002;

struct ModelProfile {
  explicit ModelProfile(const ngram::NgramModel& model);

  uint32_t Lower(const Letter& letter) const {
    return is_turkic && letter.code == 'I' ? kDotlessI : letter.lower;
  }
  uint32_t Upper(const Letter& letter) const {
    return is_turkic && letter.code == 'i' ? kDottedCapitalI
                                           : ToUpper(letter.code);
  }

  // Of the model's words, and of the characters in them, in lower case.
  double word_entropy = 0, character_entropy = 0;
  // Most words of a corpus are rare, so this is about the log-probability of
  // one that came once or twice.
  double median_log_prob = 0;
  double lowest_log_prob = 0;
  // The probability of the words that end in a mark other than an apostrophe.
  double punctuated_share = 0;
  // Whether digits are few among its characters, unlike those of forms.
  bool is_of_prose = true;
  std::vector<uint32_t> common_marks;  // The likeliest words that are one mark.
  bool has_both_cases = false;
  bool is_turkic = false;  // Whether I is the capital of the dotless i.
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_MODEL_PROFILE_H_
