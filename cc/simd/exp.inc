// The exponential of a softmax. With many classes, it is most of the work.
//
// target.inc compiles this file once per instruction set. It needs vector.inc
// and scaled.inc.

// Computes addend + weight * exp(x) for x <= 80. NaN stays NaN.
template <class V, bool kHasTable = sizeof(Lane<V>) == 4 && sizeof(V) >= 32>
class WeightedExp {
 public:
  CTC_INLINE explicit WeightedExp(Lane<V> weight = 1) : weight_(weight) {}

  CTC_INLINE V operator()(V x, V addend) const {
    using F = Format<Lane<V>>;
    x = Max(Splat<V>(-kLn2 * F::kBias), x);
    // Rounding leaves the biased exponent in the low bits, ready to be shifted.
    const V rounder = Splat<V>(1.5 * F::kWhole + F::kBias);
    const V biased = MulAdd(x, Splat<V>(1 / kLn2), rounder);
    return MulAdd(ExpNearZero(MinusLn2Times(x, biased - rounder)) * weight_,
                  (V)((Unsigned<V>)biased << F::kFractionBits), addend);
  }

 private:
  Lane<V> weight_;
};

#if CTC_SIMD_BYTES >= 32
// Where one instruction looks up eight floats, x / ln(2) is rounded to eighths.
// A cubic is then enough for the remainder, and its terms carry the weight.
template <>
class WeightedExp<Floats, true> {
 public:
  // The terms are a minimax fit, with a relative error of 3e-8.
  CTC_INLINE explicit WeightedExp(float weight = 1)
      : constant_(Splat<Floats>(weight)),
        square_(Splat<Floats>(weight * 0.500064611f)),
        cube_(Splat<Floats>(weight * 0.166668594f)) {}

  CTC_INLINE Floats operator()(Floats x, Floats addend) const {
    using F = Format<float>;
    x = Max(Splat<Floats>(-kLn2 * F::kBias), x);
    // Rounding leaves the eighths in the lowest three bits, and the biased
    // exponent above them.
    const Floats rounder = Splat<Floats>(1.5 * F::kWhole / 8 + F::kBias);
    const Floats biased = MulAdd(x, Splat<Floats>(1 / kLn2), rounder);
    const Floats r = MulAdd(biased - rounder, Splat<Floats>(-kLn2), x);
    const auto bits = (Unsigned<Floats>)biased;
    const auto power = (Floats)((bits << kEighthsShift) + Correction(bits));
    const Floats cubic =
        MulAdd(MulAdd(MulAdd(cube_, r, square_), r, constant_), r, constant_);
    return MulAdd(cubic, power, addend);
  }

 private:
  static constexpr int kEighthsShift = Format<float>::kFractionBits - 3;

  // What turns the bits of 1 + i / 8 into those of 2^(i / 8), for the i in each
  // lane's lowest three bits.
  static CTC_INLINE Unsigned<Floats> Correction(Unsigned<Floats> bits) {
    using Eight = Vec<float, 32>;
    using Bits = Vec<uint32_t, 32>;
    constexpr Eight kLine = {1, 1.125, 1.25, 1.375, 1.5, 1.625, 1.75, 1.875};
    constexpr Eight kPowers = {1,           1.09050775f, 1.18920708f,
                               1.29683959f, 1.41421354f, 1.54221082f,
                               1.68179286f, 1.8340081f};
    const auto table = (__m256i)((Bits)kPowers - (Bits)kLine);
#if CTC_SIMD_BYTES == 64
    return (Unsigned<Floats>)_mm512_permutexvar_epi32(
        (__m512i)bits, _mm512_broadcast_i64x4(table));
#else
    return (Unsigned<Floats>)_mm256_permutevar8x32_epi32(table, (__m256i)bits);
#endif
  }

  Floats constant_, square_, cube_;
};
#endif

#ifdef __wasm__
// A browser's compiler builds each constant vector anew wherever it is used,
// and there is no fused multiplication. So this form is short, and its numbers
// are variables. The last five are a minimax fit of 2^r, with a relative error
// of 1e-7.
__attribute__((used)) float exp_terms[] = {
    -Format<float>::kBias,
    1 / kLn2,
    1.5 * Format<float>::kWhole + Format<float>::kBias,
    1,
    0.693146978,
    0.240222421,
    0.0555073374,
    0.00967151281,
    0.00132647272};

template <>
class WeightedExp<Floats, false> {
 public:
  CTC_INLINE explicit WeightedExp(float weight = 1) : weight_(weight) {}

  CTC_INLINE Floats operator()(Floats x, Floats addend) const {
    const auto [lowest, per_nat, rounder, one, a, b, c, d, e] = exp_terms;
    x = Max(Splat<Floats>(lowest), x * per_nat);
    const Floats biased = x + rounder, r = x - (biased - rounder);
    const auto power =
        (Floats)((Unsigned<Floats>)biased << Format<float>::kFractionBits);
    return (one + r * (a + r * (b + r * (c + r * (d + r * e))))) * weight_ *
               power +
           addend;
  }

 private:
  float weight_;
};
#endif
