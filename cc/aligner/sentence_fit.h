// Measures how much better than chance each placed sentence fits its frames.
//
// The search always finds a best path. In music, where the model is unsure of
// everything, any text finds a cheap one. So a path's score says little by
// itself, and is compared with that of other text in the same frames.
//
// A path's deficit is how far it scores below the frames' best classes. With D
// for the sentence's deficit and D0 for the mean deficit of other text,
//
//   fit = (D0 - D) / (D0 + 1).
//
// That is 0 for text that fits as other text does, and nearly 1 for what the
// model itself reads, however sharp the model is. The 1 makes it 0 where the
// frames prefer nothing. The other text is the sentence's own tokens, rotated.
// That keeps their frequencies and nearly all their neighbours, in any
// language.
#ifndef CC_ALIGNER_SENTENCE_FIT_H_
#define CC_ALIGNER_SENTENCE_FIT_H_

#include <cstdint>
#include <vector>

#include "cc/aligner/steps.h"

namespace tf_ctc::aligner {

struct SentenceFit {
  int32_t sentence;  // Its place among the written sentences.
  int32_t rank;      // Its place among those that have words in the script.
  int32_t first_position, end_position;
  int32_t start, end;  // Its frames.
  // The letters that could be checked, by LetterWeight. Wildcards have none.
  int32_t letters;
  // Words that were not placed count as fitting by chance.
  double fit;
  // The same measure for its worst word, or digit, from 0 to 1.
  float confidence;
};

// The result has the sentences that the path places, in order.
std::vector<SentenceFit> MeasureFits(const Recording& recording,
                                     const TokenLetters& tokens,
                                     const Script& script,
                                     const std::vector<Step>& steps);

}  // namespace tf_ctc::aligner

#endif  // CC_ALIGNER_SENTENCE_FIT_H_
