// Reads the times and confidences of words and sentences off a path.
#ifndef CC_ALIGNER_TIMING_H_
#define CC_ALIGNER_TIMING_H_

#include <cstdint>
#include <vector>

#include "cc/aligner/sentence_fit.h"
#include "cc/transcript/written_text.h"

namespace tf_ctc::aligner {

// The end is exclusive. The defaults describe what was not spoken.
struct Timing {
  bool spoken() const { return start >= 0; }

  int32_t start = -1, end = -1;
  float confidence = 0;
};

struct PlacedToken : Timing {
  int32_t label;
};

struct Timings {
  std::vector<Timing> words, sentences;  // One for each in the written text.
  std::vector<Timing> extras;            // Speech that the text lacks.
  std::vector<PlacedToken> tokens;       // Those of the spoken words.
};

Timings ReadTimings(const Recording& recording, const TokenLetters& tokens,
                    const WrittenText& text, const Script& script,
                    const std::vector<Step>& steps,
                    const std::vector<SentenceFit>& fits);

}  // namespace tf_ctc::aligner

#endif  // CC_ALIGNER_TIMING_H_
