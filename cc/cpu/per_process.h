// An object of which each process has its own.
//
// A forked child inherits none of its parent's other threads. A lock that one
// of them held stays locked there, and what it guards may be half changed. So
// the child abandons the parent's object, without destroying it.
#ifndef CC_CPU_PER_PROCESS_H_
#define CC_CPU_PER_PROCESS_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "cc/core/system.h"

namespace tf_ctc::cpu {

template <class T>
class PerProcess {
 public:
  ~PerProcess() {
    if (IsOwn(current_)) delete current_.load();
  }

  T& Get() {
    Owned* found = current_;
    if (IsOwn(found)) return found->value;
    auto fresh = std::make_unique<Owned>();
    return current_.compare_exchange_strong(found, fresh.get())
               ? fresh.release()->value
               : found->value;
  }

 private:
  struct Owned {
    const int64_t process = system::ProcessId();
    T value;
  };

  static bool IsOwn(const Owned* owned) {
    return owned && owned->process == system::ProcessId();
  }

  std::atomic<Owned*> current_{nullptr};
};

}  // namespace tf_ctc::cpu

#endif  // CC_CPU_PER_PROCESS_H_
