// Workspace layout and page advice.
#ifndef CC_CPU_MEMORY_H_
#define CC_CPU_MEMORY_H_

#include <cstdint>
#include <vector>

#include "cc/core/views.h"

namespace tf_ctc::cpu {

inline constexpr int64_t kCacheLine = 64;

inline char* AlignToCacheLine(void* pointer) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  return static_cast<char*>(pointer) + -address % kCacheLine;
}

// Room for frames as `Real`, unless they already are.
template <class Real>
std::vector<Real> FrameScratch(const FrameLayout& layout, int frames = 1) {
  return std::vector<Real>(
      layout.dtype == kDTypeOf<Real> ? 0 : frames * layout.classes);
}

// Cuts arrays from a workspace that starts on a cache line. Without one it only
// counts bytes, so that the same code gives a layout and its size.
class Arena {
 public:
  explicit Arena(char* base = nullptr) : base_(base) {}

  template <class T>
  T* Take(int64_t count) {
    T* array = base_ ? reinterpret_cast<T*>(base_ + used_) : nullptr;
    used_ += DivideUp(count * int64_t{sizeof(T)}, kCacheLine) * kCacheLine;
    return array;
  }

  int64_t used() const { return used_; }

 private:
  char* base_;
  int64_t used_ = 0;
};

// Call this before filling a large, fresh buffer. Its page faults otherwise
// cost more than the arithmetic.
void PreferHugePages(void* data, int64_t bytes);

}  // namespace tf_ctc::cpu

#endif  // CC_CPU_MEMORY_H_
