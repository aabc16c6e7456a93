// Cuts text into the pieces of a vocabulary that has no scores.
#ifndef CC_TOKENIZER_SEGMENTER_H_
#define CC_TOKENIZER_SEGMENTER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cc/tokenizer/cutting.h"

namespace tf_ctc {

struct Pieces {
  // What each piece spells, with a space for a word boundary, in byte order.
  std::vector<std::string> spellings;
  std::vector<int32_t> ids;
  int32_t unknown_id = -1;  // Negative if an unknown character is an error.
  bool marks_first_word = false;  // Whether text starts with a word boundary.
};

// Takes the longest piece at each step, among those that leave the fewest
// unknown characters. Runs of white space count as one word boundary.
Status Segment(const Pieces& pieces, std::string_view text,
               EncodedLabels* labels);

// Cuts one part of a text that TextSteps has prepared.
Status SegmentPart(const Pieces& pieces, std::string_view part,
                   const Cutting& cutting, EncodedLabels* labels);

}  // namespace tf_ctc

#endif  // CC_TOKENIZER_SEGMENTER_H_
