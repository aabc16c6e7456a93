// Best-path decoding on the CPU.
#ifndef CC_LABELS_GREEDY_H_
#define CC_LABELS_GREEDY_H_

#include <vector>

#include "cc/core/decoding.h"
#include "cc/core/emissions.h"
#include "cc/cpu/parallel.h"

namespace tf_ctc::cpu {

// Returns one hypothesis per row, scored by minus the sum of its frames'
// largest values. A row with a NaN has no labels and a NaN score.
std::vector<Hypothesis> DecodeGreedy(const Emissions& emissions,
                                     const GreedyOptions& options,
                                     const ThreadPool& pool);

}  // namespace tf_ctc::cpu

#endif  // CC_LABELS_GREEDY_H_
