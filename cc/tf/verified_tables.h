// Opens the tables in a tensor, checking each buffer's checksum only once.
#ifndef CC_TF_VERIFIED_TABLES_H_
#define CC_TF_VERIFIED_TABLES_H_

#include <algorithm>
#include <chrono>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "cc/lm/lexicon.h"
#include "cc/lm/ngram_model.h"
#include "cc/lm/tables.h"
#include "cc/tf/text_tensors.h"

namespace tf_ctc {

// TensorFlow never changes a buffer that has a second owner. So this class
// holds on to each buffer that it has checked, which keeps the verdict true.
class VerifiedTables {
 public:
  // The instance is never destroyed, since its thread may outlive main.
  static VerifiedTables& Get() {
    static auto& instance = *new VerifiedTables;
    return instance;
  }

  Status Verify(const tf::Tensor& tables, lm::TableKind kind) {
    std::unique_lock lock(mutex_);
    if (Holds(tables)) return {};
    lock.unlock();
    CTC_RETURN_IF_ERROR(lm::VerifyTables(BytesOf(tables), kind));
    lock.lock();
    if (Holds(tables)) return {};
    ReleaseUnusedLocked();
    if (held_.size() == kMostHeld) held_.erase(held_.begin());
    held_.push_back(tables);
    StartWatching();
    return {};
  }

  // Frees the buffers that every other owner has let go of.
  void ReleaseUnused() {
    const std::lock_guard lock(mutex_);
    ReleaseUnusedLocked();
  }

 private:
  static constexpr size_t kMostHeld = 256;
  static constexpr std::chrono::milliseconds kWatchInterval{250};

  bool Holds(const tf::Tensor& tables) const {
    return std::any_of(held_.begin(), held_.end(), [&](const tf::Tensor& held) {
      return held.data() == tables.data() &&
             held.NumElements() == tables.NumElements();
    });
  }

  void ReleaseUnusedLocked() {
    const auto unused = [](const tf::Tensor& t) { return t.RefCount() == 1; };
    held_.erase(std::remove_if(held_.begin(), held_.end(), unused),
                held_.end());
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
        more = watching_ = !held_.empty();
      }
    }).detach();
    watching_ = true;
  } catch (const std::system_error&) {
    // Without the thread, the next search frees them.
  }

  std::mutex mutex_;
  std::vector<tf::Tensor> held_;
  bool watching_ = false;
};

inline absl::Status OpenModel(const tf::Tensor& tables, lm::NgramModel* model) {
  TF_RETURN_IF_ERROR(ToTf(
      VerifiedTables::Get().Verify(tables, lm::TableKind::kLanguageModel)));
  return ToTf(lm::NgramModel::Open(BytesOf(tables), model));
}

inline absl::Status OpenLexicon(const tf::Tensor& tables,
                                lm::Lexicon* lexicon) {
  TF_RETURN_IF_ERROR(
      ToTf(VerifiedTables::Get().Verify(tables, lm::TableKind::kLexicon)));
  return ToTf(lm::Lexicon::Open(BytesOf(tables), lexicon));
}

}  // namespace tf_ctc

#endif  // CC_TF_VERIFIED_TABLES_H_
