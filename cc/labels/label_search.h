// Beam search over a batch on the CPU.
#ifndef CC_LABELS_LABEL_SEARCH_H_
#define CC_LABELS_LABEL_SEARCH_H_

#include <vector>

#include "cc/core/decoding.h"
#include "cc/core/emissions.h"
#include "cc/cpu/parallel.h"

namespace tf_ctc::cpu {

// Returns [B, top_paths] hypotheses, best first. If a row has fewer, the rest
// score -inf. All hypotheses of a row with bad values score NaN.
std::vector<Hypothesis> DecodeBeam(const Emissions& emissions,
                                   const BeamOptions& options,
                                   const ThreadPool& pool);

}  // namespace tf_ctc::cpu

#endif  // CC_LABELS_LABEL_SEARCH_H_
