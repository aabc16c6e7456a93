// Lends an op's memory and threads to the operations of cc/ops.
#ifndef CC_TF_DEVICE_H_
#define CC_TF_DEVICE_H_

#include <optional>
#include <vector>

#include "cc/ops/device.h"
#include "cc/tf/adapter.h"

namespace tf_ctc {

// The kernel classes are templates over such a type, which finds the op's
// stream. The one for a GPU is in gpu_kernels.cc.
struct OnCpu {
  static std::optional<cuda::Stream> StreamOf(tf::OpKernelContext*) {
    return std::nullopt;
  }
};

class OpDevice : public ops::Device {
 public:
  OpDevice(tf::OpKernelContext* context, std::optional<cuda::Stream> gpu) {
    allocate = [this, context](int64_t bytes, void** memory) {
      tf::Tensor& workspace = workspaces_.emplace_back();
      const absl::Status status =
          context->allocate_temp(tf::DT_UINT8, {bytes}, &workspace);
      if (!status.ok()) {
        return Status{Status::Code::kResourceExhausted,
                      std::string(status.message())};
      }
      *memory = workspace.data();
      return Status();
    };
    pool = IntraOpPool(context);
    stream = gpu;
  }
  OpDevice(const OpDevice&) = delete;

 private:
  std::vector<tf::Tensor> workspaces_;
};

}  // namespace tf_ctc

#endif  // CC_TF_DEVICE_H_
