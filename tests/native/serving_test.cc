// A binary that only links //:serving_ops, as a model server would, has the
// ops.

#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/op_kernel.h"

int main() {
  for (const char* op : {"TfCtcLoss", "TfCtcGreedyDecoder",
                         "TfCtcBeamSearchDecoder", "TfCtcEncodeText"}) {
    CHECK(tensorflow::OpRegistry::Global()->LookUp(op) != nullptr) << op;
    CHECK_GT(tensorflow::GetRegisteredKernelsForOp(op).kernel_size(), 0) << op;
  }
}
