// The kernels for the instruction set that every CPU of the architecture has:
// SSE2, NEON or WebAssembly's SIMD.
#define CTC_SIMD_NAMESPACE baseline
#define CTC_SIMD_BYTES 16
#if defined(__aarch64__)
#define CTC_SIMD_NAME "neon"
#else
#define CTC_SIMD_NAME "baseline"
#endif
#include "cc/simd/target.inc"
