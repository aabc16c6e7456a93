// Vectors of the instruction set's width. They use the compiler's vector
// extensions, and intrinsics for what the extensions cannot express.
//
// target.inc compiles this file once per instruction set. It needs no other
// .inc file.

template <class T, int kBytes>
struct VectorType {
  typedef T type __attribute__((vector_size(kBytes)));
};

template <class T, int kBytes = CTC_SIMD_BYTES>
using Vec = typename VectorType<T, kBytes>::type;

template <class V>
using Lane = std::decay_t<decltype(std::declval<V>()[0])>;

template <class Real>
inline constexpr int kLanes = CTC_SIMD_BYTES / sizeof(Real);

// Integer vectors with lanes as wide as those of V. Comparisons return Signed.
template <class V>
using Signed = Vec<std::conditional_t<sizeof(Lane<V>) == 4, int32_t, int64_t>>;
template <class V>
using Unsigned = Vec<std::make_unsigned_t<Lane<Signed<V>>>>;

template <class Real>
inline constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
template <class Real>
inline constexpr Real kNaN = std::numeric_limits<Real>::quiet_NaN();

using Floats = Vec<float>;
using Doubles = Vec<double>;

template <class To, class From>
CTC_INLINE To BitCast(From from) {
  return (To)from;
}

template <class V>
CTC_INLINE V Splat(Lane<V> value) {
  return value - V{};
}

template <class T>
CTC_INLINE Vec<T> Load(const T* source) {
  Vec<T> vector;
  std::memcpy(&vector, source, sizeof(vector));
  return vector;
}

template <class V>
CTC_INLINE void Store(V vector, Lane<V>* target) {
  std::memcpy(target, &vector, sizeof(vector));
}

#if CTC_SIMD_BYTES == 64
#define CTC_X86(name) _mm512_##name
#elif CTC_SIMD_BYTES == 32
#define CTC_X86(name) _mm256_##name
#elif defined(__x86_64__)
#define CTC_X86(name) _mm_##name
#endif

// Stores an aligned vector past the caches, so that its cache line need not be
// read first. Other threads see it only after FinishStreaming.
template <class V>
CTC_INLINE void Stream(V vector, Lane<V>* target) {
#ifdef CTC_X86
  CTC_X86(stream_ps)(reinterpret_cast<float*>(target), (Floats)vector);
#else
  Store(vector, target);
#endif
}

CTC_INLINE void FinishStreaming() {
#ifdef CTC_X86
  _mm_sfence();
#endif
}

// Max and Min give `b` if either is NaN.
#ifdef CTC_X86
CTC_INLINE Floats Max(Floats a, Floats b) { return CTC_X86(max_ps)(a, b); }
CTC_INLINE Doubles Max(Doubles a, Doubles b) { return CTC_X86(max_pd)(a, b); }
CTC_INLINE Floats Min(Floats a, Floats b) { return CTC_X86(min_ps)(a, b); }
CTC_INLINE Doubles Min(Doubles a, Doubles b) { return CTC_X86(min_pd)(a, b); }
#else
template <class V>
CTC_INLINE V Max(V a, V b) {
  return a > b ? a : b;
}
template <class V>
CTC_INLINE V Min(V a, V b) {
  return a < b ? a : b;
}
#endif

// `a` where `choice` is negative, and otherwise `b`.
template <class V>
CTC_INLINE V Blend(Signed<V> choice, V a, V b) {
#if CTC_SIMD_BYTES == 32
  // The instruction reads the sign itself, but GCC compares first, even for the
  // intrinsic.
  if constexpr (sizeof(Lane<V>) == 4) {
    V result;
    asm("vblendvps %3, %2, %1, %0"
        : "=x"(result)
        : "x"(b), "x"(a), "x"(choice));
    return result;
  }
#endif
  return choice < 0 ? a : b;
}

// MulAdd is a * b + c, fused if kHasFma. The build forbids the compiler to fuse
// on its own, so that an expression rounds the same wherever it is inlined.
#if defined(__aarch64__)
inline constexpr bool kHasFma = true;
CTC_INLINE Floats MulAdd(Floats a, Floats b, Floats c) {
  return vfmaq_f32(c, a, b);
}
CTC_INLINE Doubles MulAdd(Doubles a, Doubles b, Doubles c) {
  return vfmaq_f64(c, a, b);
}
#elif CTC_SIMD_BYTES > 16
inline constexpr bool kHasFma = true;
CTC_INLINE Floats MulAdd(Floats a, Floats b, Floats c) {
  return CTC_X86(fmadd_ps)(a, b, c);
}
CTC_INLINE Doubles MulAdd(Doubles a, Doubles b, Doubles c) {
  return CTC_X86(fmadd_pd)(a, b, c);
}
#else
inline constexpr bool kHasFma = false;
template <class V>
CTC_INLINE V MulAdd(V a, V b, V c) {
  return a * b + c;
}
#endif

template <class V, size_t... kIndex>
CTC_INLINE Signed<V> LaneNumbers(std::index_sequence<kIndex...>) {
  return Signed<V>{kIndex...};
}

// True in the first `count` lanes.
template <class V>
CTC_INLINE Signed<V> FirstLanes(int count) {
  return LaneNumbers<V>(std::make_index_sequence<kLanes<Lane<V>>>()) <
         Splat<Signed<V>>(count);
}

// LoadFirst and StoreFirst access only the first `count` elements in memory.
// `count` must not exceed the number of lanes.
template <class Real>
CTC_INLINE Vec<Real> LoadFirst(const Real* source, int count, Real fill) {
  using V = Vec<Real>;
  V vector = Splat<V>(fill);
#if CTC_SIMD_BYTES == 64
  if constexpr (sizeof(Real) == 4) {
    return _mm512_mask_loadu_ps(vector, (1u << count) - 1, source);
  } else {
    return _mm512_mask_loadu_pd(vector, (1u << count) - 1, source);
  }
#elif CTC_SIMD_BYTES == 32
  const Signed<V> mask = FirstLanes<V>(count);
  const auto* words = reinterpret_cast<const float*>(source);
  return mask ? (V)_mm256_maskload_ps(words, (__m256i)mask) : vector;
#else
  CTC_UNROLL
  for (int i = 0; i < kLanes<Real>; ++i) {
    if (i < count) vector[i] = source[i];
  }
  return vector;
#endif
}

template <class V>
CTC_INLINE void StoreFirst(V vector, int count, Lane<V>* target) {
#if CTC_SIMD_BYTES == 64
  if constexpr (sizeof(Lane<V>) == 4) {
    _mm512_mask_storeu_ps(target, (1u << count) - 1, vector);
  } else {
    _mm512_mask_storeu_pd(target, (1u << count) - 1, vector);
  }
#else
  // AVX2's masked store is very slow on AMD CPUs.
  if (count == kLanes<Lane<V>>) return Store(vector, target);
  CTC_UNROLL
  for (int i = 0; i + 1 < kLanes<Lane<V>>; ++i) {
    if (i < count) target[i] = vector[i];
  }
#endif
}

// Bit i is set where a[i] >= b[i].
template <class V>
CTC_INLINE uint32_t LanesAtLeast(V a, V b) {
#if CTC_SIMD_BYTES == 64
  if constexpr (sizeof(Lane<V>) == 4) {
    return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ);
  } else {
    return _mm512_cmp_pd_mask(a, b, _CMP_GE_OQ);
  }
#elif defined(CTC_X86)
  if constexpr (sizeof(Lane<V>) == 4) {
    return CTC_X86(movemask_ps)((V)(a >= b));
  } else {
    return CTC_X86(movemask_pd)((V)(a >= b));
  }
#elif defined(__wasm__)
  if constexpr (sizeof(Lane<V>) == 4) {
    return wasm_i32x4_bitmask((v128_t)(a >= b));
  } else {
    return wasm_i64x2_bitmask((v128_t)(a >= b));
  }
#else
  if constexpr (sizeof(Lane<V>) == 4) {
    return vaddvq_u32(vcgeq_f32(a, b) & uint32x4_t{1, 2, 4, 8});
  } else {
    return vaddvq_u64(vcgeq_f64(a, b) & uint64x2_t{1, 2});
  }
#endif
}
