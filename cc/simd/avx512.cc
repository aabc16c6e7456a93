#if defined(__x86_64__)
#define CTC_SIMD_NAMESPACE avx512
#define CTC_SIMD_NAME "avx512"
#define CTC_SIMD_BYTES 64
#define CTC_SIMD_FEATURES "avx512f,avx512dq,avx512bw,avx512vl,avx2,fma,f16c"
#include "cc/simd/target.inc"
#endif
