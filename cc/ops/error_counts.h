// The errors of each row's greedy transcript, on any device.
#ifndef CC_OPS_ERROR_COUNTS_H_
#define CC_OPS_ERROR_COUNTS_H_

#include <string_view>

#include "cc/core/loss_problem.h"
#include "cc/ops/device.h"

namespace tf_ctc::ops {

struct ErrorOptions {
  std::string_view unit;       // The name of an ErrorUnit.
  std::string_view spellings;  // One for each class, for UnpackStrings.
};

// Of the inputs' options, only the blank counts. Blanks and negative labels are
// skipped wherever they stand. The two [B] results are where the labels are.
//
// A GPU only decodes, and the host waits for that and counts. A loop in XLA
// would wait for the GPU in each of its turns.
Status CountErrors(const Device& device, const LossInputs& inputs,
                   const ErrorOptions& options, int32_t* edits,
                   int32_t* reference_lengths);

// What that allocates on a GPU.
int64_t GpuErrorWorkspaceBytes(int64_t batch, int64_t frames);

}  // namespace tf_ctc::ops

#endif  // CC_OPS_ERROR_COUNTS_H_
