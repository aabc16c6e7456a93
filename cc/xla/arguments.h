// Reads the buffers and attributes of an FFI call, on any platform.
#ifndef CC_XLA_ARGUMENTS_H_
#define CC_XLA_ARGUMENTS_H_

#include <new>
#include <string_view>

#include "cc/core/loss_problem.h"
#include "xla/ffi/api/ffi.h"

namespace tf_ctc::xla_ffi {

namespace ffi = ::xla::ffi;

struct LossCall : LossInputs {
  bool for_gradient = false;
};

// Every call starts with logits, labels, label_length and logit_length.
Status ReadLossCall(const ffi::RemainingArgs& arguments,
                    const ffi::Dictionary& attributes, LossCall* call);

// The loss's results: the losses, and then the SavedState.
Status ReadLossResults(const LossCall& call, const ffi::RemainingRets& results,
                       void** losses, SavedState* saved);

// The gradient's further arguments: upstream, and then the SavedState.
Status ReadGradientInputs(const LossCall& call,
                          const ffi::RemainingArgs& arguments,
                          const void** upstream, ConstSavedState* saved);

// The one result of the gradient and of the posteriors.
Status ReadDirection(const LossCall& call, const ffi::RemainingArgs& arguments,
                     const void** direction);
Status ReadFramesResult(const LossCall& call, const ffi::RemainingRets& results,
                        void** frames);

template <class Function>
ffi::Error Guarded(Function function) {
  Status status;
  try {
    status = function();
  } catch (const std::bad_alloc&) {
    status = OutOfMemory();
  }
  if (status.ok()) return ffi::Error::Success();
  return {static_cast<ffi::ErrorCode>(status.code), status.message};
}

}  // namespace tf_ctc::xla_ffi

#endif  // CC_XLA_ARGUMENTS_H_
