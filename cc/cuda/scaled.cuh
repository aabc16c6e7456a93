// Probabilities as mantissa * 2^exponent, as in cc/lattice/scaled.inc, but
// with an integer exponent.
//
// The lattice has two forms, which come from one source and give the same bits.
// The fast form has float32 mantissas and int32 exponents. The general form has
// int64 exponents, and serves float64, rare options and extreme values.
#ifndef CC_CUDA_SCALED_CUH_
#define CC_CUDA_SCALED_CUH_

#include "cc/core/emissions.h"
#include "cc/cuda/device.cuh"

namespace tf_ctc::cuda {

// A mantissa is at least 1, and may grow between calls to Normalized.
template <class Real, class Exponent>
struct alignas(2 * sizeof(Exponent)) Scaled {
  static constexpr bool kIsFast = sizeof(Exponent) == 4;
  static constexpr int kFractionBits = sizeof(Real) == 4 ? 23 : 52;
  static constexpr int kBias = sizeof(Real) == 4 ? 127 : 1023;
  using Bits = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;

  // This exponent represents a probability of 0. Products are clamped to it, so
  // that a sum of three exponents cannot wrap around.
  static constexpr Exponent kZero =
      -(Exponent{1} << (8 * sizeof(Exponent) - 3));
  // No other exponent may exceed this in magnitude.
  static constexpr Exponent kRange = -kZero / 4;

  CTC_INLINE static Scaled Zero() { return {1, kZero}; }
  CTC_INLINE static Scaled One() { return {1, 0}; }

  // Returns 2^exponent for an exponent up to kBias, or 0 below the normal
  // range.
  CTC_INLINE static Real PowerOfTwo(Exponent exponent) {
    const Bits biased = Max<Exponent>(exponent + kBias, 0);
    return BitCast<Real>(biased << kFractionBits);
  }

  CTC_INLINE bool IsZero() const { return exponent < kZero / 2; }

  // Returns the same value with its mantissa in [1, 2).
  CTC_INLINE Scaled Normalized() const {
    const Bits bits = BitCast<Bits>(mantissa);
    const Bits fraction = bits & ((Bits{1} << kFractionBits) - 1);
    return {BitCast<Real>(fraction | Bits{kBias} << kFractionBits),
            exponent + static_cast<int>(bits >> kFractionBits) - kBias};
  }

  CTC_INLINE Scaled operator*(Scaled other) const {
    return {mantissa * other.mantissa,
            Max<Exponent>(exponent + other.exponent, kZero)};
  }

  CTC_INLINE Scaled operator+(Scaled other) const {
    const Exponent top = Max(exponent, other.exponent);
    return {MulAdd(mantissa, PowerOfTwo(exponent - top),
                   other.mantissa * PowerOfTwo(other.exponent - top)),
            top};
  }

  // Returns the value divided by 2^`unit`. The exponent saturates at kBias.
  CTC_INLINE Real In(Exponent unit) const {
    return mantissa * PowerOfTwo(Min<Exponent>(exponent - unit, kBias));
  }

  CTC_INLINE static Scaled Select(bool first, Scaled a, Scaled b) {
    return {first ? a.mantissa : b.mantissa, first ? a.exponent : b.exponent};
  }

  CTC_INLINE Scaled OfLaneBelow() const {
    return {__shfl_up_sync(kWholeWarp, mantissa, 1),
            __shfl_up_sync(kWholeWarp, exponent, 1)};
  }
  CTC_INLINE Scaled OfLaneAbove() const {
    return {__shfl_down_sync(kWholeWarp, mantissa, 1),
            __shfl_down_sync(kWholeWarp, exponent, 1)};
  }

  Real mantissa;
  Exponent exponent;
};

using Fast = Scaled<float, int32_t>;
template <class Real>
using General = Scaled<Real, int64_t>;

// Returns exp(x - peak), normalised. A masked value or a NaN gives 0.
template <class Real>
CTC_INLINE General<Real> ScaledExp(double x, double peak = 0) {
  const double difference = x - peak;
  if (!(difference >= kMaskedBelow)) return General<Real>::Zero();
  const double n = rint(difference * (1 / kLn2));
  const double rest = fma(n, -kLn2Rest, fma(n, -kLn2, difference));
  return General<Real>{Exp(Real(rest)), static_cast<int64_t>(n)}.Normalized();
}

// Most GPUs are slow in float64, so ordinary float32 values do without it.
template <class Real>
CTC_INLINE General<Real> EmissionOfLog(Real x, Real peak) {
  const Real difference = x - peak;
  if (sizeof(Real) == 8 || !(difference > -1e5f))
    return ScaledExp<Real>(x, peak);
  // `lost` is the rounding error of that subtraction (Knuth's two-sum).
  const float x_part = difference + peak;
  const float lost = (x - x_part) + ((x_part - difference) - peak);
  const float n = rintf(difference * float(1 / kLn2));
  const float rest =
      fmaf(n, float(float(kLn2) - kLn2), fmaf(n, -float(kLn2), difference));
  return General<Real>{Exp(rest + lost), static_cast<int32_t>(n)}.Normalized();
}

template <class Real>
CTC_INLINE General<Real> EmissionOfProbability(Real p) {
  using Value = General<Real>;
  return p >= Value::PowerOfTwo(1 - Value::kBias) ? Value{p, 0}.Normalized()
                                                  : Value::Zero();
}

// Emissions are stored before a row's form is known, so both forms read one
// format. For float32 that is Fast. An exponent too low for it leaves whole
// multiples of 2^kSpillBits in the exponent field of the mantissa.
template <class Real>
using Emission = std::conditional_t<sizeof(Real) == 4, Fast, General<double>>;

inline constexpr int kSpillBits = 28;

CTC_INLINE General<double> ToEmission(General<double> value) { return value; }
CTC_INLINE Fast ToEmission(General<float> value) {
  if (value.IsZero()) return Fast::Zero();
  const int64_t spilled = Max<int64_t>(-value.exponent, 0) >> kSpillBits;
  return {value.mantissa * Fast::PowerOfTwo(-spilled),
          static_cast<int32_t>(value.exponent + (spilled << kSpillBits))};
}

template <class Value, class Stored>
CTC_INLINE Value FromEmission(Stored stored) {
  if constexpr (std::is_same_v<Value, Stored>) {
    return stored;
  } else {
    const Fast split = Fast{stored.mantissa, 0}.Normalized();
    return {split.mantissa,
            stored.IsZero() ? Value::kZero
                            : stored.exponent +
                                  split.exponent * (int64_t{1} << kSpillBits)};
  }
}

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_SCALED_CUH_
