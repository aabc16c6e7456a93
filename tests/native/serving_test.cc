// A binary that only links //:serving_ops, as a model server would, has the
// ops.

#include <algorithm>
#include <vector>

#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/op_kernel.h"

int main() {
  std::vector<tensorflow::OpDef> all;
  tensorflow::OpRegistry::Global()->GetRegisteredOps(&all);
  int ours = 0;
  for (const tensorflow::OpDef& op : all) {
    if (op.name().rfind("TfCtc", 0) != 0) continue;
    ++ours;
    const auto kernels = tensorflow::GetRegisteredKernelsForOp(op.name());
    CHECK(std::any_of(kernels.kernel().begin(), kernels.kernel().end(),
                      [](const auto& k) { return k.device_type() == "CPU"; }))
        << op.name();
  }
  // The linker drops a whole file's ops without a word, so count them too.
  CHECK_EQ(ours, 24);
}
