// Probabilities as mantissa * 2^exponent, with an exponent of their own in each
// lane. They add and multiply without exp or log, and never underflow.
//
// The exponent is a whole number held in floating point, so a huge one loses
// digits rather than wrapping around. Mantissas are positive, and may drift
// from 1 between calls to Normalized.
//
// target.inc compiles this file once per instruction set. It needs vector.inc
// and shuffle.inc.

template <class V>
struct Scaled {
  V mantissa;
  V exponent;
};

// This exponent represents a probability of 0. It is far below the exponent of
// any product of 2^31 unmasked emissions, and 2^31 times it is still a finite
// float.
inline constexpr double kZeroExponent = -1e24;

constexpr bool IsZeroExponent(double exponent) {
  return exponent < kZeroExponent / 2;
}

template <class Real>
struct Format {
  static constexpr int kFractionBits = std::numeric_limits<Real>::digits - 1;
  static constexpr int kBias = std::numeric_limits<Real>::max_exponent - 1;
  // Adding kWhole to a small whole number puts that number in the low bits of
  // the fraction.
  static constexpr Real kWhole = uint64_t{1} << kFractionBits;
};

template <class Value>
CTC_INLINE Value Zero() {
  using V = decltype(Value::mantissa);
  return {Splat<V>(1), Splat<V>(kZeroExponent)};
}

// Copy and Assign go member by member, because GCC moves whole structs through
// the stack in pieces of 16 bytes.
template <class V>
CTC_INLINE Scaled<V> Copy(const Scaled<V>& x) {
  return {x.mantissa, x.exponent};
}

template <class V>
CTC_INLINE void Assign(Scaled<V>* target, Scaled<V> x) {
  target->mantissa = x.mantissa;
  target->exponent = x.exponent;
}

// Returns 2^exponent, or 0 if that is below the normal range. The result must
// not be above that range.
template <class V>
CTC_INLINE V PowerOfTwo(V exponent) {
  using F = Format<Lane<V>>;
  const V biased = Max(exponent + (F::kWhole + F::kBias), Splat<V>(F::kWhole));
  return (V)((Unsigned<V>)biased << F::kFractionBits);
}

// x * 2^exponent, with PowerOfTwo's limits.
#if CTC_SIMD_BYTES == 64
CTC_INLINE Floats Scale(Floats x, Floats exponent) {
  return _mm512_scalef_ps(x, exponent);
}
CTC_INLINE Doubles Scale(Doubles x, Doubles exponent) {
  return _mm512_scalef_pd(x, exponent);
}
#else
template <class V>
CTC_INLINE V Scale(V x, V exponent) {
  return x * PowerOfTwo(exponent);
}
#endif

template <class V>
CTC_INLINE Scaled<V> Times(Scaled<V> a, Scaled<V> b) {
  return {a.mantissa * b.mantissa, a.exponent + b.exponent};
}

template <class V>
CTC_INLINE Scaled<V> Plus(Scaled<V> a, Scaled<V> b) {
  const V top = Max(a.exponent, b.exponent);
#if CTC_SIMD_BYTES == 64
  return {
      Scale(a.mantissa, a.exponent - top) + Scale(b.mantissa, b.exponent - top),
      top};
#else
  const auto gap = (Signed<V>)(a.exponent - b.exponent);
  const V larger = Blend(gap, b.mantissa, a.mantissa);
  const V smaller = Blend(gap, a.mantissa, b.mantissa);
  const auto minus_distance = (V)(gap | (Signed<V>)Splat<V>(-0.0));
  return {MulAdd(smaller, PowerOfTwo(minus_distance), larger), top};
#endif
}

// `a` where `choice` is negative, and otherwise `b`.
template <class V>
CTC_INLINE Scaled<V> Select(Signed<V> choice, Scaled<V> a, Scaled<V> b) {
  return {Blend(choice, a.mantissa, b.mantissa),
          Blend(choice, a.exponent, b.exponent)};
}

template <int kFirst, class V>
CTC_INLINE Scaled<V> Slide(Scaled<V> a, Scaled<V> b) {
  return {Slide<kFirst>(a.mantissa, b.mantissa),
          Slide<kFirst>(a.exponent, b.exponent)};
}

template <class V>
CTC_INLINE Scaled<V> SplatLane(const Scaled<V>& x, int lane) {
  return {Splat<V>(x.mantissa[lane]), Splat<V>(x.exponent[lane])};
}

// The same value with its mantissa in [1, 2).
template <class V>
CTC_INLINE Scaled<V> Normalized(Scaled<V> x) {
  using F = Format<Lane<V>>;
  const auto bits = (Unsigned<V>)x.mantissa;
  const auto whole = (Unsigned<V>)Splat<V>(F::kWhole);
  const V biased = (V)((bits >> F::kFractionBits) | whole);
  const auto fraction = bits & ~(Unsigned<V>)Splat<V>(-kInfinity<Lane<V>>);
  return {(V)(fraction | (Unsigned<V>)Splat<V>(1)),
          x.exponent + (biased - (F::kWhole + F::kBias))};
}

// exp(r) to the last place, for |r| up to about ln(2) / 2.
CTC_INLINE Floats ExpNearZero(Floats r) {
  // A minimax fit, with a relative error of 6e-9.
  constexpr float kTerms[] = {0.00837013481f, 0.0416685283f, 0.166665087f,
                              0.499999926f,   1.0f,          1.0f};
  Floats sum = Splat<Floats>(0.00138116623f);
  CTC_UNROLL
  for (const float term : kTerms) sum = MulAdd(sum, r, Splat<Floats>(term));
  return sum;
}

CTC_INLINE Doubles ExpNearZero(Doubles r) {
  double factorial = 6227020800;  // 13!
  Doubles sum = Splat<Doubles>(1 / factorial);
  CTC_UNROLL
  for (int power = 13; power > 0; --power) {
    factorial /= power;
    sum = MulAdd(sum, r, Splat<Doubles>(1 / factorial));
  }
  return sum;
}

// The whole number nearest to x / ln(2).
template <class V>
CTC_INLINE V NearestExponent(V x) {
  const V rounder = Splat<V>(1.5 * Format<Lane<V>>::kWhole);
  return MulAdd(x, Splat<V>(1 / kLn2), rounder) - rounder;
}

// Returns x - n ln(2). To avoid rounding error in the product, ln(2) is split
// into parts: two with FMA, and otherwise several with few bits each.
template <class V>
CTC_INLINE V MinusLn2Times(V x, V n) {
  constexpr bool kSingle = sizeof(Lane<V>) == 4;
  if constexpr (kHasFma) {
    x = MulAdd(n, Splat<V>(-kLn2), x);
    return MulAdd(n, Splat<V>(kSingle ? 1.9046543e-9 : -kLn2Rest), x);
  } else if constexpr (kSingle) {
    return x - n * (11.0f / 16) - n * (3.0f / 512) + n * (7.0f / 32768) -
           n * 1.42860682e-6f;
  } else {
    return x - n * 0x1.62e4p-1 - n * 0x1.7f7dp-20 - n * 1.6465949582897081e-12;
  }
}

// Returns exp(x - peak) for x <= peak, at full precision however small it is. A
// masked x gives 0.
template <class V>
CTC_INLINE Scaled<V> ScaledExp(V x, V peak) {
  const V difference = x - peak;
  // `lost` is the rounding error of that subtraction (Knuth's two-sum). A
  // difference of -100 loses 4e-6, which over a long path would be most of the
  // gradient's error.
  const V x_part = difference + peak;
  const V lost = (x - x_part) + ((x_part - difference) - peak);
  const V n = NearestExponent(difference);
  // The clamp has an effect only where n is too large to be exact.
  const V r = Min(Max(MinusLn2Times(difference, n) + lost, Splat<V>(-0.5)),
                  Splat<V>(0.5));
  const auto unmasked = difference >= Splat<V>(kMaskedBelow);
  return {ExpNearZero(r), unmasked ? n : Splat<V>(kZeroExponent)};
}

template <class V>
CTC_INLINE Scaled<V> ScaledProbability(V probability) {
  const Scaled<V> split = Normalized<V>({probability, V{}});
  return {split.mantissa,
          probability > 0 ? split.exponent : Splat<V>(kZeroExponent)};
}
