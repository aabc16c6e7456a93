// Greedy decoding and beam search over class ids, on any device.
#ifndef CC_OPS_SEARCH_H_
#define CC_OPS_SEARCH_H_

#include <vector>

#include "cc/core/decoding.h"
#include "cc/core/emissions.h"
#include "cc/ops/device.h"

namespace tf_ctc::ops {

// The results are on the host, so a GPU's stream is awaited. Greedy decoding
// gives one hypothesis for each row, and the beam search gives `top_paths`.
Status Decode(const Device& device, const Emissions& emissions,
              const GreedyOptions& options, std::vector<Hypothesis>* results);
Status Decode(const Device& device, const Emissions& emissions,
              const BeamOptions& options, std::vector<Hypothesis>* results);

}  // namespace tf_ctc::ops

#endif  // CC_OPS_SEARCH_H_
