// Tells Python what the library was built with.

#include <cstddef>

#include "cc/core/hooks.h"
#include "cc/simd/kernels.h"
#include "cc/ops/shared_hooks.h"

// The SIMD targets that this CPU runs, fastest first, and then null.
CTC_HOOK const char* TfCtcPrivateSimdTarget(size_t index) {
  const auto& supported = tf_ctc::cpu::SupportedKernels();
  return index < supported.size() ? supported[index]->name : nullptr;
}
