// A growing array for hundreds of megabytes of plain values.
#ifndef CC_CORE_PAGE_VECTOR_H_
#define CC_CORE_PAGE_VECTOR_H_

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "cc/core/system.h"

namespace tf_ctc {

// Its pages come straight from the operating system. So, unlike std::vector, it
// grows without a copy, its unused capacity costs nothing, and what it frees
// leaves the process at once. New items are zero.
template <class T>
class PageVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  PageVector() = default;
  PageVector(const PageVector&) = delete;
  PageVector& operator=(const PageVector&) = delete;
  ~PageVector() { Free(); }

  size_t size() const { return size_; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }
  T& operator[](size_t i) const { return data_[i]; }

  // Adds `count` items, and returns the first of them.
  T* Grow(size_t count) {
    if (count > capacity_ - size_) Reserve(size_ + count);
    return data_ + std::exchange(size_, size_ + count);
  }

  void push_back(const T& item) { *Grow(1) = item; }

  void Free() {
    if (data_) system::FreePages(data_, capacity_ * sizeof(T));
    data_ = nullptr;
    size_ = capacity_ = 0;
  }

 private:
  void Reserve(size_t count) {
    const size_t capacity = std::max({count, 2 * capacity_, size_t{4096}});
    data_ = static_cast<T*>(
        system::GrowPages(data_, capacity_ * sizeof(T), capacity * sizeof(T)));
    capacity_ = capacity;
  }

  T* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace tf_ctc

#endif  // CC_CORE_PAGE_VECTOR_H_
