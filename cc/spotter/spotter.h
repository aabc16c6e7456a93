// Finds every place in a model's output where a phrase occurs.
//
// The probability that a phrase ends in some frame is a sum over all the frames
// in which it can start, and all the paths that spell it from there. One pass
// over the frames computes that for all phrases at once. Each node of their
// trie holds the probability of the paths that have just spelled its letters,
// and only the nodes where that is not negligible are visited.
#ifndef CC_SPOTTER_SPOTTER_H_
#define CC_SPOTTER_SPOTTER_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "cc/core/loss_problem.h"
#include "cc/cpu/parallel.h"
#include "cc/spotter/token_forms.h"

namespace tf_ctc::spotter {

struct Hit {
  int32_t phrase;  // Its index.
  int32_t start, end;
  float confidence;
};

// Gives each row's hits in time order. Each of `rows` has a batch size of 1 and
// a class for each token.
std::vector<std::vector<Hit>> FindPhrases(
    const std::vector<FramesView>& rows,
    const std::vector<std::string_view>& phrases, float min_confidence,
    const TokenForms& tokens, InputKind kind, const cpu::ThreadPool& pool);

}  // namespace tf_ctc::spotter

#endif  // CC_SPOTTER_SPOTTER_H_
