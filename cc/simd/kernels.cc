#include "cc/simd/kernels.h"

#include <atomic>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace tf_ctc::cpu {
namespace {

#if defined(__x86_64__)
// This asks the processor itself, because __builtin_cpu_supports finds nothing
// with Zig's runtime, which the wheels for Windows and macOS have.
void AddX86Kernels(std::vector<const Kernels*>* found) {
  const auto has = [](unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
  };
  unsigned basic, extended, saved_state, unused[3];
  if (!__get_cpuid(1, &unused[0], &unused[1], &basic, &unused[2]) ||
      !has(basic, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C) ||
      !__get_cpuid_count(7, 0, &unused[0], &extended, &unused[1], &unused[2])) {
    return;
  }
  // The operating system must also save the wider registers.
  constexpr unsigned kAvxState = 0x6, kAvx512State = 0xE0;
  asm volatile("xgetbv" : "=a"(saved_state), "=d"(unused[0]) : "c"(0));
  if (!has(extended, bit_AVX2) || !has(saved_state, kAvxState)) return;
  if (has(extended, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL) &&
      has(saved_state, kAvx512State)) {
    found->push_back(&avx512::kKernels);
  }
  found->push_back(&avx2::kKernels);
}
#endif

std::vector<const Kernels*> DetectKernels() {
  std::vector<const Kernels*> found;
#if defined(__x86_64__)
  AddX86Kernels(&found);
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
