// The Viterbi search through a graph, within a corridor.
#ifndef CC_ALIGNER_BEST_PATH_H_
#define CC_ALIGNER_BEST_PATH_H_

#include <cstdint>
#include <vector>

#include "cc/aligner/corridor.h"
#include "cc/aligner/graph.h"
#include "cc/aligner/recording.h"

namespace tf_ctc::aligner {

struct Path {
  std::vector<int64_t> states;  // One for each frame.
  double score;                 // The frames' scores, less the costs, in nats.
};

// There is always a path, since a passage can take all frames and all words.
Path FindBestPath(const Recording& recording, const Script& script,
                  const Graph& graph, const std::vector<Window>& windows);

}  // namespace tf_ctc::aligner

#endif  // CC_ALIGNER_BEST_PATH_H_
