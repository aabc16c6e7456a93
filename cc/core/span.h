// A read-only array inside bytes of any type and alignment.
#ifndef CC_CORE_SPAN_H_
#define CC_CORE_SPAN_H_

#include <cstddef>
#include <cstdint>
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

// Moves a value from the start of `bytes`, if they are long enough.
template <class T>
bool Take(std::string_view* bytes, T* value) {
  if (bytes->size() < sizeof(T)) return false;
  std::memcpy(value, bytes->data(), sizeof(T));
  bytes->remove_prefix(sizeof(T));
  return true;
}

// Reads strings that each follow their size, which is a uint32. The last one is
// cut short if the bytes are.
inline std::vector<std::string_view> UnpackStrings(std::string_view bytes) {
  std::vector<std::string_view> strings;
  for (uint32_t size; Take(&bytes, &size);)
    bytes.remove_prefix(strings.emplace_back(bytes.substr(0, size)).size());
  return strings;
}

template <class T>
class Span {
 public:
  Span() = default;
  explicit Span(std::string_view bytes)
      : data_(bytes.data()), size_(bytes.size() / sizeof(T)) {}

  size_t size() const { return size_; }
  std::string_view bytes() const { return {data_, size_ * sizeof(T)}; }

  std::vector<T> Copy() const {
    std::vector<T> items(size_);
    bytes().copy(reinterpret_cast<char*>(items.data()), bytes().size());
    return items;
  }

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
