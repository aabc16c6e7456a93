// Writes a list of whole texts as the regular expression that matches them.
#ifndef CC_DECODER_LIST_PATTERN_H_
#define CC_DECODER_LIST_PATTERN_H_

#include <string>
#include <string_view>
#include <vector>

#include "cc/tokenizer/alphabet.h"

namespace tf_ctc::decoder {

struct ListPattern {
  // A text that the tokens cannot spell as it is written is respelled, as a
  // hotword is. The order of the texts, their repeats and their amount of white
  // space make no difference. There must be at least one.
  ListPattern(const std::vector<std::string_view>& texts,
              const Alphabet& alphabet);

  std::string source;
  // The texts that no respelling helps. They stay in the source, so that a
  // pattern of nothing else is refused with the character that is lacking.
  std::vector<std::string> unreadable;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_LIST_PATTERN_H_
