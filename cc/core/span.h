// A read-only array inside bytes of any type and alignment.
#ifndef CC_CORE_SPAN_H_
#define CC_CORE_SPAN_H_

#include <cstddef>
#include <cstring>
#include <string_view>
#include <vector>

namespace tf_ctc {

template <class T>
std::string_view BytesOf(const T* items, size_t count) {
  return {reinterpret_cast<const char*>(items), count * sizeof(T)};
}

template <class T>
std::string_view BytesOf(const std::vector<T>& items) {
  return BytesOf(items.data(), items.size());
}

template <class T>
class Span {
 public:
  Span() = default;
  explicit Span(std::string_view bytes)
      : data_(bytes.data()), size_(bytes.size() / sizeof(T)) {}

  size_t size() const { return size_; }
  std::string_view bytes() const { return {data_, size_ * sizeof(T)}; }

  T operator[](size_t i) const {
    T item;
    std::memcpy(&item, data_ + i * sizeof(T), sizeof(T));
    return item;
  }

 private:
  const char* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace tf_ctc

#endif  // CC_CORE_SPAN_H_
