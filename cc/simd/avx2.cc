#if defined(__x86_64__)
#define CTC_SIMD_NAMESPACE avx2
#define CTC_SIMD_NAME "avx2"
#define CTC_SIMD_BYTES 32
#define CTC_SIMD_FEATURES "avx2,fma,f16c"
#include "cc/simd/target.inc"
#endif
