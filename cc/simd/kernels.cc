#include "cc/simd/kernels.h"

#include <atomic>

namespace tf_ctc::cpu {
namespace {

std::vector<const Kernels*> DetectKernels() {
  std::vector<const Kernels*> found;
#if defined(__x86_64__)
  // Every CPU with AVX2 and FMA also has F16C, which Clang's
  // __builtin_cpu_supports cannot test for.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    if (__builtin_cpu_supports("avx512f") &&
        __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512vl")) {
      found.push_back(&avx512::kKernels);
    }
    found.push_back(&avx2::kKernels);
  }
#endif
  found.push_back(&baseline::kKernels);
  return found;
}

std::atomic<const Kernels*>& Active() {
  static std::atomic<const Kernels*> active{SupportedKernels().front()};
  return active;
}

}  // namespace

const std::vector<const Kernels*>& SupportedKernels() {
  static const std::vector<const Kernels*> supported = DetectKernels();
  return supported;
}

const Kernels& ActiveKernels() { return *Active(); }

bool UseKernels(std::string_view name) {
  for (const Kernels* kernels : SupportedKernels()) {
    if (kernels->name == name) {
      Active() = kernels;
      return true;
    }
  }
  return false;
}

}  // namespace tf_ctc::cpu
