// The outcome of a call that can refuse its arguments or run out of memory.
#ifndef CC_CORE_STATUS_H_
#define CC_CORE_STATUS_H_

#include <new>
#include <sstream>
#include <stdexcept>
#include <string>

namespace tf_ctc {

struct [[nodiscard]] Status {
  // The numbers are the canonical ones, which TensorFlow and XLA use too.
  enum class Code {
    kOk = 0,
    kCancelled = 1,
    kInvalidArgument = 3,
    kResourceExhausted = 8,
    kInternal = 13
  };

  bool ok() const { return code == Code::kOk; }

  Code code = Code::kOk;
  std::string message;
};

template <class... Parts>
Status InvalidArgument(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  return {Status::Code::kInvalidArgument, message.str()};
}

inline Status OutOfMemory() {
  return {Status::Code::kResourceExhausted, "out of memory in a CTC kernel"};
}

// Returns the Status of `work()`, or OutOfMemory if it throws for lack of
// memory. Every entry point into the library runs its work through this.
template <class Work>
Status CatchOutOfMemory(Work work) try {
  return work();
} catch (const std::bad_alloc&) {
  return OutOfMemory();
} catch (const std::length_error&) {
  return OutOfMemory();
}

}  // namespace tf_ctc

#define CTC_RETURN_IF_ERROR(...)                 \
  do {                                           \
    ::tf_ctc::Status ctc_status = (__VA_ARGS__); \
    if (!ctc_status.ok()) return ctc_status;     \
  } while (false)

#endif  // CC_CORE_STATUS_H_
