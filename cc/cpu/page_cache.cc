#include "cc/cpu/page_cache.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <new>

#include "cc/core/arena.h"

namespace tf_ctc::cpu {
namespace {

constexpr size_t kMaxCachedBytes = 256 << 20;

// A buffer's first cache line holds its capacity.
struct alignas(kCacheLine) Header {
  size_t capacity;
};

// The cache takes no lock, so a process may fork at any time. Whoever empties a
// slot owns its buffer.
std::array<std::atomic<Header*>, 8> slots;
std::atomic<size_t> cached_bytes, evictions;

void Free(Header* buffer) {
  operator delete(buffer, std::align_val_t{kCacheLine});
}

Header* Empty(std::atomic<Header*>& slot) {
  Header* buffer = slot.exchange(nullptr);
  if (buffer) cached_bytes -= buffer->capacity;
  return buffer;
}

// Returns false if the slot is taken, or the cache would be too large.
bool Fill(std::atomic<Header*>& slot, Header* buffer) {
  const size_t capacity = buffer->capacity;
  Header* none = nullptr;
  if ((cached_bytes += capacity) <= kMaxCachedBytes &&
      slot.compare_exchange_strong(none, buffer)) {
    return true;
  }
  cached_bytes -= capacity;
  return false;
}

}  // namespace

void* TakePages(size_t bytes) {
  for (std::atomic<Header*>& slot : slots) {
    Header* buffer = Empty(slot);
    if (!buffer) continue;
    if (bytes <= buffer->capacity && bytes >= buffer->capacity / 2)
      return buffer + 1;
    if (!Fill(slot, buffer)) Free(buffer);
  }
  if (bytes > PTRDIFF_MAX) return nullptr;
  void* const memory = operator new(sizeof(Header) + bytes,
                                    std::align_val_t{kCacheLine}, std::nothrow);
  if (!memory) return nullptr;
  return new (memory) Header{bytes} + 1;
}

void ReturnPages(void* memory) {
  Header* buffer = static_cast<Header*>(memory) - 1;
  const bool is_worth_keeping = buffer->capacity >= kLeastCachedBytes &&
                                buffer->capacity <= kMaxCachedBytes;
  for (size_t round = 0; is_worth_keeping && round <= slots.size(); ++round) {
    for (std::atomic<Header*>& slot : slots) {
      if (Fill(slot, buffer)) return;
    }
    Free(Empty(slots[evictions++ % slots.size()]));
  }
  Free(buffer);
}

}  // namespace tf_ctc::cpu
