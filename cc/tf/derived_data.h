// Keeps what ops derive from their input tensors, such as an opened language
// model.
#ifndef CC_TF_DERIVED_DATA_H_
#define CC_TF_DERIVED_DATA_H_

#include <memory>
#include <mutex>
#include <vector>

#include "cc/tf/adapter.h"

// An op with this input has a KeepingKernel.
#define CTC_KEEPER_INPUT \
  Input("keeper: keepers * variant").Attr("keepers: int >= 0 = 0")

namespace tf_ctc {

// Derived data lives as long as some keeper has it, and keepers share what
// comes from the same tensors. TensorFlow never changes a buffer that has a
// second owner, so holding the tensors keeps the data true.
class Keeper {
 public:
  // Sets `value` to what `make(value)` has made, or now makes, from `tensors`.
  // `variant` tells apart values that one caller makes in different ways.
  template <class T, class Make>
  absl::Status Get(std::vector<tf::Tensor> tensors, uint64_t variant,
                   std::shared_ptr<const T>* value, Make make) {
    static const char caller = 0;
    Entry wanted = {std::move(tensors), &caller, variant, nullptr};
    std::shared_ptr<const Entry> entry = FindShared(wanted);
    if (!entry) {
      TF_RETURN_IF_ERROR(ToTf(make(value)));
      wanted.value = *value;
      entry = Share(std::move(wanted));
    }
    Hold(entry);
    *value = std::static_pointer_cast<const T>(entry->value);
    return absl::OkStatus();
  }

  // `T` is a language model or a lexicon.
  template <class T>
  absl::Status GetTables(const tf::Tensor& tables,
                         std::shared_ptr<const T>* opened) {
    if (tables.NumElements() == 0) return absl::OkStatus();
    return Get({tables}, 0, opened,
               [&](auto* made) { return OpenTables(BytesOf(tables), made); });
  }

  struct Entry {
    std::vector<tf::Tensor> tensors;
    const void* caller;
    uint64_t variant;
    std::shared_ptr<const void> value;
  };

 private:
  static std::shared_ptr<const Entry> FindShared(const Entry& wanted);
  static std::shared_ptr<const Entry> Share(Entry entry);
  void Hold(const std::shared_ptr<const Entry>& entry);

  std::mutex mutex_;
  std::vector<std::shared_ptr<const Entry>> held_;
};

// In a graph, the kernel is the keeper, and goes when the graph does. An eager
// kernel is never freed, so eager calls bring the keeper of their Python
// object.
class KeepingKernel : public Kernel {
 protected:
  using Kernel::Kernel;

  Keeper& KeeperOf(tf::OpKernelContext* context) const;

 private:
  mutable Keeper own_;
};

}  // namespace tf_ctc

#endif  // CC_TF_DERIVED_DATA_H_
