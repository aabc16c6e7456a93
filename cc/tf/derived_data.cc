#include "cc/tf/derived_data.h"

#include <algorithm>

#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/variant.h"
#include "tensorflow/core/framework/variant_encode_decode.h"

namespace tf_ctc {
namespace {

constexpr size_t kMostHeld = 1024;

struct Shared {
  std::mutex mutex;
  std::vector<std::weak_ptr<const Keeper::Entry>> entries;
};

// It is never destroyed, since TensorFlow's threads may outlive main.
Shared& shared = *new Shared;

// A server gets the same hotwords in a new tensor with each chunk, so contents
// count too. The exception is tables, which are read in place.
bool IsSame(const tf::Tensor& a, const tf::Tensor& b) {
  if (a.NumElements() != b.NumElements()) return false;
  if (a.NumElements() == 0 || a.data() == b.data()) return true;
  if (a.dtype() != tf::DT_STRING)
    return a.dtype() != tf::DT_INT64 && BytesOf(a) == BytesOf(b);
  const tf::tstring* const first = a.flat<tf::tstring>().data();
  return std::equal(first, first + a.NumElements(),
                    b.flat<tf::tstring>().data());
}

// The value of a variant tensor. It is never stored.
struct KeeperHandle {
  std::string TypeName() const { return "TfCtcKeeper"; }
  void Encode(tf::VariantTensorData*) const {}
  bool Decode(const tf::VariantTensorData&) { return true; }

  std::shared_ptr<Keeper> keeper = std::make_shared<Keeper>();
};

REGISTER_OP("TfCtcKeeper")
    .Output("keeper: variant")
    .SetIsStateful()
    .SetShapeFn(tf::shape_inference::ScalarShape);

class KeeperKernel : public Kernel {
  using Kernel::Kernel;

  absl::Status Run(tf::OpKernelContext* context) const override {
    tf::Tensor* output;
    TF_RETURN_IF_ERROR(context->allocate_output(0, {}, &output));
    output->scalar<tf::Variant>()() = KeeperHandle();
    return absl::OkStatus();
  }
};

REGISTER_KERNEL_BUILDER(Name("TfCtcKeeper").Device(tf::DEVICE_CPU),
                        KeeperKernel);

}  // namespace

std::shared_ptr<const Keeper::Entry> Keeper::FindShared(const Entry& wanted) {
  const std::lock_guard lock(shared.mutex);
  for (const auto& weak : shared.entries) {
    const std::shared_ptr<const Entry> entry = weak.lock();
    if (entry && entry->caller == wanted.caller &&
        entry->variant == wanted.variant &&
        std::equal(entry->tensors.begin(), entry->tensors.end(),
                   wanted.tensors.begin(), wanted.tensors.end(), IsSame)) {
      return entry;
    }
  }
  return nullptr;
}

std::shared_ptr<const Keeper::Entry> Keeper::Share(Entry entry) {
  const auto made = std::make_shared<const Entry>(std::move(entry));
  const std::lock_guard lock(shared.mutex);
  auto& entries = shared.entries;
  entries.erase(std::remove_if(entries.begin(), entries.end(),
                               [](const auto& x) { return x.expired(); }),
                entries.end());
  entries.push_back(made);
  return made;
}

// An entry pushes out those of its kind whose tensors nobody else has.
void Keeper::Hold(const std::shared_ptr<const Entry>& entry) {
  const auto is_replaced = [&](const std::shared_ptr<const Entry>& other) {
    return other == entry ||
           (other->caller == entry->caller &&
            (held_.size() >= kMostHeld ||
             std::any_of(other->tensors.begin(), other->tensors.end(),
                         [](const tf::Tensor& x) {
                           return x.NumElements() > 0 && x.RefCount() == 1;
                         })));
  };
  const std::lock_guard lock(mutex_);
  held_.erase(std::remove_if(held_.begin(), held_.end(), is_replaced),
              held_.end());
  held_.push_back(entry);
}

Keeper& KeepingKernel::KeeperOf(tf::OpKernelContext* context) const {
  const tf::Tensor& last = context->input(context->num_inputs() - 1);
  if (last.dtype() != tf::DT_VARIANT || last.NumElements() != 1) return own_;
  const auto* const handle = last.flat<tf::Variant>()(0).get<KeeperHandle>();
  return handle ? *handle->keeper : own_;
}

}  // namespace tf_ctc
