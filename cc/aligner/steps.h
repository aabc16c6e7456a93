// What the best path does in each frame, in terms of the script's words.
#ifndef CC_ALIGNER_STEPS_H_
#define CC_ALIGNER_STEPS_H_

#include <cstdint>
#include <vector>

#include "cc/aligner/best_path.h"

namespace tf_ctc::aligner {

struct Step {
  static Step Extra() { return {{State::kExtra, 0}}; }

  // A pause belongs to no word, even inside a word or a wildcard.
  bool emits_word() const { return first_word < end_word; }

  State state;
  // The script's words that the frame is part of. Without spaces, one token may
  // spell several.
  int32_t first_word = 0, end_word = 0;
  float score = 0;  // That of what the path emits; see HeardFrame.
  bool starts_token = false;
};

std::vector<Step> StepsOf(const Path& path, const Recording& recording,
                          const TokenLetters& tokens, const Script& script,
                          const Graph& graph);

}  // namespace tf_ctc::aligner

#endif  // CC_ALIGNER_STEPS_H_
