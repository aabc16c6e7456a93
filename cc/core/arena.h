// Lays arrays out in a caller's workspace.
#ifndef CC_CORE_ARENA_H_
#define CC_CORE_ARENA_H_

#include <cstdint>

#include "cc/core/views.h"

namespace tf_ctc {

inline constexpr int64_t kCacheLine = 64;

// Each array starts on a cache line. Without a workspace it only counts bytes,
// so that the same code gives a layout and its size.
class Arena {
 public:
  explicit Arena(void* workspace = nullptr)
      : base_(static_cast<char*>(workspace)) {
    if (base_) base_ += -reinterpret_cast<uintptr_t>(base_) % kCacheLine;
  }

  template <class T>
  T* Take(int64_t count) {
    T* array = base_ ? reinterpret_cast<T*>(base_ + used_) : nullptr;
    used_ += DivideUp(count * int64_t{sizeof(T)}, kCacheLine) * kCacheLine;
    return array;
  }

  int64_t used() const { return used_; }

  // The size to allocate, with room to align the start of the workspace.
  int64_t needed() const { return used_ + kCacheLine; }

 private:
  char* base_;
  int64_t used_ = 0;
};

}  // namespace tf_ctc

#endif  // CC_CORE_ARENA_H_
