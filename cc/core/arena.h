// Lays arrays out in a caller's workspace.
#ifndef CC_CORE_ARENA_H_
#define CC_CORE_ARENA_H_

#include <cstdint>
#include <stdexcept>

#include "cc/core/views.h"

namespace tf_ctc {

inline constexpr int64_t kCacheLine = 64;

// Memory that a caller lends, on the host or on a device.
struct Workspace {
  void* data = nullptr;
  int64_t bytes = 0;
};

// Each array starts on a cache line. Without a workspace it only counts bytes,
// so that the same code gives a layout and its size.
class Arena {
 public:
  Arena() = default;
  explicit Arena(Workspace workspace) {
    if (!workspace.data) return;
    const int64_t padding =
        -reinterpret_cast<uintptr_t>(workspace.data) % kCacheLine;
    base_ = static_cast<char*>(workspace.data) + padding;
    capacity_ = workspace.bytes - padding;
  }

  // Throws std::length_error if the workspace has no room for the array.
  template <class T>
  T* Take(int64_t count) {
    const int64_t bytes = count * int64_t{sizeof(T)};
    if (base_ && used_ + bytes > capacity_)
      throw std::length_error("the workspace is too small");
    T* array = base_ ? reinterpret_cast<T*>(base_ + used_) : nullptr;
    used_ += DivideUp(bytes, kCacheLine) * kCacheLine;
    return array;
  }

  Workspace TakeWorkspace(int64_t bytes) { return {Take<char>(bytes), bytes}; }

  int64_t used() const { return used_; }

  // The size to allocate, with room to align the start of the workspace.
  int64_t needed() const { return used_ + kCacheLine; }

 private:
  char* base_ = nullptr;
  int64_t capacity_ = 0;
  int64_t used_ = 0;
};

}  // namespace tf_ctc

#endif  // CC_CORE_ARENA_H_
