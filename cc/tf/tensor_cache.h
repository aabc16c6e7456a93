// Keeps what has been worked out from a tensor for as long as the tensor lives.
#ifndef CC_TF_TENSOR_CACHE_H_
#define CC_TF_TENSOR_CACHE_H_

#include <algorithm>
#include <chrono>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "cc/tf/adapter.h"

namespace tf_ctc {

// Tables, vocabularies and hotwords reach an op as the same buffers in every
// call. TensorFlow never changes a buffer that has a second owner, so holding
// on to one here keeps true whatever was derived from it.
class TensorCache {
 public:
  // The instance is never destroyed, since its thread may outlive main.
  static TensorCache& Get() {
    static auto& instance = *new TensorCache;
    return instance;
  }

  // Sets `value` to what `make(value)` once made from the buffers of `tensors`.
  // `variant` tells apart values of one type that are made in different ways.
  template <class T, class Make>
  Status Find(std::vector<tf::Tensor> tensors, int variant,
              std::shared_ptr<const T>* value, Make make) {
    static const char type = 0;
    Entry entry = {std::move(tensors), &type, variant, nullptr};
    // An empty tensor has no buffer to know it by.
    if (entry.tensors[0].NumElements() == 0) return make(value);
    std::unique_lock lock(mutex_);
    if (!Recall(&entry)) {
      lock.unlock();
      CTC_RETURN_IF_ERROR(make(value));
      lock.lock();
      entry.value = *value;
      if (!Recall(&entry)) Remember(entry);
    }
    *value = std::static_pointer_cast<const T>(entry.value);
    return {};
  }

  // Frees the entries of the buffers that every other owner has let go of.
  void ReleaseUnused() {
    const std::lock_guard lock(mutex_);
    ReleaseUnusedLocked();
  }

 private:
  static constexpr size_t kMostEntries = 1024;
  static constexpr std::chrono::milliseconds kWatchInterval{250};

  struct Entry {
    std::vector<tf::Tensor> tensors;
    const void* type;
    int variant;
    std::shared_ptr<const void> value;
  };

  static bool IsSame(const tf::Tensor& a, const tf::Tensor& b) {
    return a.data() == b.data() && a.NumElements() == b.NumElements();
  }

  bool Recall(Entry* wanted) const {
    for (const Entry& entry : entries_) {
      if (entry.type == wanted->type && entry.variant == wanted->variant &&
          std::equal(entry.tensors.begin(), entry.tensors.end(),
                     wanted->tensors.begin(), IsSame)) {
        wanted->value = entry.value;
        return true;
      }
    }
    return false;
  }

  void Remember(const Entry& entry) {
    ReleaseUnusedLocked();
    if (entries_.size() == kMostEntries) entries_.erase(entries_.begin());
    entries_.push_back(entry);
    StartWatching();
  }

  void ReleaseUnusedLocked() {
    const auto is_unused = [](const Entry& entry) {
      return std::any_of(
          entry.tensors.begin(), entry.tensors.end(),
          [](const tf::Tensor& tensor) { return tensor.RefCount() == 1; });
    };
    entries_.erase(std::remove_if(entries_.begin(), entries_.end(), is_unused),
                   entries_.end());
  }

  // TensorFlow has no weak reference to a buffer, and a server that unloads a
  // model may never call our ops again. So a thread looks for unused buffers,
  // for as long as any is held.
  void StartWatching() try {
    if (watching_) return;
    std::thread([this] {
      for (bool more = true; more;) {
        std::this_thread::sleep_for(kWatchInterval);
        const std::lock_guard lock(mutex_);
        ReleaseUnusedLocked();
        more = watching_ = !entries_.empty();
      }
    }).detach();
    watching_ = true;
  } catch (const std::system_error&) {
    // Without the thread, the next search frees them.
  }

  std::mutex mutex_;
  std::vector<Entry> entries_;
  bool watching_ = false;
};

}  // namespace tf_ctc

#endif  // CC_TF_TENSOR_CACHE_H_
