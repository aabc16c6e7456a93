// All that the library asks of an operating system beyond standard C++. Each
// function uses what Linux offers, and has a plainer form for other systems.
#ifndef CC_CORE_SYSTEM_H_
#define CC_CORE_SYSTEM_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "cc/core/status.h"

namespace tf_ctc::system {

// Enlarges a block, or makes one from null and 0. The new bytes are zero. On
// Linux nothing is copied, and untouched bytes take no memory.
void* GrowPages(void* data, size_t old_bytes, size_t bytes);
void FreePages(void* data, size_t bytes);

// Call this before filling a large, fresh buffer. Its page faults otherwise
// cost more than the arithmetic.
void PreferHugePages(void* data, int64_t bytes);

// The bytes stay valid for as long as `owner` or a copy of it lives.
struct SharedBytes {
  static SharedBytes CopyOf(std::string_view bytes);

  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

// The path is UTF-8. With `maps`, processes on Linux and macOS share the memory
// of a plain file.
Status ReadFile(const char* path, bool maps, SharedBytes* content);

// The cores that the process may use. The number never changes, since a
// workspace's size depends on it.
unsigned Cores();

// A new thread inherits the binding of the one that started it. This undoes
// that.
void UseAllCores();

// It differs in a forked child.
int64_t ProcessId();

}  // namespace tf_ctc::system

#endif  // CC_CORE_SYSTEM_H_
