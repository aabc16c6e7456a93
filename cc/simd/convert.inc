// Reads and writes frames of any dtype. A dtype narrower than `Real` is
// converted through a scratch frame that stays in the cache, so the arithmetic
// is compiled only for float and double.
//
// target.inc compiles this file once per instruction set. It needs vector.inc
// and cc/core/half.inc.

using Halves = Vec<uint16_t, CTC_SIMD_BYTES / 2>;
using Words = Vec<uint32_t>;

CTC_INLINE Floats Widen(Halves halves, DType dtype) {
#if CTC_SIMD_BYTES == 64
  if (dtype == DType::kFloat16) return _mm512_cvtph_ps((__m256i)halves);
  const auto words = (Words)_mm512_cvtepu16_epi32((__m256i)halves);
#elif CTC_SIMD_BYTES == 32
  if (dtype == DType::kFloat16) return _mm256_cvtph_ps((__m128i)halves);
  const auto words = (Words)_mm256_cvtepu16_epi32((__m128i)halves);
#else
  const Words words = __builtin_convertvector(halves, Words);
  if (dtype == DType::kFloat16) return FromFloat16<Floats>(words);
#endif
  return FromBFloat16<Floats>(words);
}

CTC_INLINE Halves Narrow(Floats values, DType dtype) {
  if (dtype == DType::kBFloat16) {
    return __builtin_convertvector(ToBFloat16<Words>(values), Halves);
  }
#if CTC_SIMD_BYTES == 64
  return (Halves)_mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT);
#elif CTC_SIMD_BYTES == 32
  return (Halves)_mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT);
#else
  return __builtin_convertvector(ToFloat16<Words>(values), Halves);
#endif
}

// ConvertFrom and ConvertTo convert `count` values from and to `dtype`. The
// last vector overlaps the one before it, which avoids a scalar tail.
template <class Real>
void ConvertFrom(DType dtype, const char* source, int64_t count, Real* target) {
  constexpr int kWidth = kLanes<float>;
  if constexpr (sizeof(Real) == 4) {
    if (count >= kWidth) {
      for (int64_t i = 0; i < count; i += kWidth) {
        const int64_t at = std::min(i, count - kWidth);
        Halves halves;
        std::memcpy(&halves, source + 2 * at, sizeof(halves));
        Store(Widen(halves, dtype), target + at);
      }
      return;
    }
  }
  for (int64_t i = 0; i < count; ++i) target[i] = LoadScalar(source, dtype, i);
}

inline void ConvertTo(DType dtype, const float* source, int64_t count,
                      char* target) {
  constexpr int kWidth = kLanes<float>;
  if (count < kWidth) {
    for (int64_t i = 0; i < count; ++i)
      StoreScalar(target, dtype, i, source[i]);
    return;
  }
  for (int64_t i = 0; i < count; i += kWidth) {
    const int64_t at = std::min(i, count - kWidth);
    const Halves halves = Narrow(Load(source + at), dtype);
    std::memcpy(target + 2 * at, &halves, sizeof(halves));
  }
}

template <class Real>
CTC_INLINE const Real* ReadFrame(const FrameLayout& layout, const char* frame,
                                 Real* scratch) {
  if (layout.dtype == kDTypeOf<Real>) {
    return reinterpret_cast<const Real*>(frame);
  }
  ConvertFrom(layout.dtype, frame, layout.classes, scratch);
  return scratch;
}
