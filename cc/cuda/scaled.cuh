// Probabilities as mantissa * 2^exponent, as in cc/cpu/lattice/scaled.inc.
// Integer arithmetic is cheap on a GPU, so the exponent is an int64. Extreme
// rows therefore need no second pass in float64.
#ifndef CC_CUDA_SCALED_CUH_
#define CC_CUDA_SCALED_CUH_

#include "cc/core/emissions.h"
#include "cc/cuda/device.cuh"

namespace tf_ctc::cuda {

// This exponent represents a probability of 0. Exponents are clamped to it, so
// that a sum of three cannot wrap around.
inline constexpr int64_t kZeroExponent = -(int64_t{1} << 61);

template <class Real>
struct alignas(16) Scaled {
  static constexpr int kFractionBits = sizeof(Real) == 4 ? 23 : 52;
  static constexpr int kBias = sizeof(Real) == 4 ? 127 : 1023;
  using Bits = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;

  CTC_INLINE static Scaled Zero() { return {1, kZeroExponent}; }

  // Returns the same value with its mantissa in [1, 2). The given mantissa must
  // be positive and normal.
  CTC_INLINE static Scaled Normalized(Real mantissa, int64_t exponent) {
    const Bits bits = BitCast<Bits>(mantissa);
    const Bits fraction = bits & ((Bits{1} << kFractionBits) - 1);
    exponent += static_cast<int>(bits >> kFractionBits) - kBias;
    return {BitCast<Real>(fraction | Bits{kBias} << kFractionBits),
            exponent > kZeroExponent ? exponent : kZeroExponent};
  }

  // exp(x - peak)
  CTC_INLINE static Scaled FromLog(double x, double peak = 0) {
    const double difference = x - peak;
    if (!(difference >= kMaskedBelow)) return Zero();
    const double n = rint(difference * (1 / kLn2));
    const double rest = fma(n, -kLn2Rest, fma(n, -kLn2, difference));
    return {Exp(Real(rest)), static_cast<int64_t>(n)};
  }

  CTC_INLINE static Scaled FromProbability(Real p) {
    return p >= PowerOfTwo(1 - kBias) ? Normalized(p, 0) : Zero();
  }

  // Returns 2^exponent. Below the normal range it gives 0, and above that range
  // the largest finite power of two.
  CTC_INLINE static Real PowerOfTwo(int64_t exponent) {
    const int bounded = exponent < -kBias  ? -kBias
                        : exponent > kBias ? kBias
                                           : exponent;
    return BitCast<Real>(static_cast<Bits>(bounded + kBias) << kFractionBits);
  }

  CTC_INLINE bool IsZero() const { return exponent < kZeroExponent / 2; }

  CTC_INLINE Scaled operator*(Scaled other) const {
    return Normalized(mantissa * other.mantissa, exponent + other.exponent);
  }

  CTC_INLINE Scaled operator+(Scaled other) const {
    const bool first = exponent >= other.exponent;
    const Scaled large = first ? *this : other, small = first ? other : *this;
    return {large.mantissa +
                small.mantissa * PowerOfTwo(small.exponent - large.exponent),
            large.exponent};
  }

  // The value divided by 2^`unit`.
  CTC_INLINE Real In(int64_t unit) const {
    return mantissa * PowerOfTwo(exponent - unit);
  }

  // The value of the lane below.
  CTC_INLINE Scaled ShuffledUp() const {
    return {__shfl_up_sync(kWholeWarp, mantissa, 1),
            __shfl_up_sync(kWholeWarp, exponent, 1)};
  }

  Real mantissa;
  int64_t exponent;
};

// The form in which a Scaled is stored in the lattice's cells.
template <class Real>
struct Stored {
  CTC_INLINE static Stored Of(Scaled<Real> value) { return {value}; }
  CTC_INLINE Scaled<Real> Get() const { return value; }

  Scaled<Real> value;
};

// A Scaled<float> is packed into half its size, as the double exponent +
// mantissa - 1. That is exact for exponents down to -2^29, and beyond them as
// exact as a float64 logarithm.
template <>
struct Stored<float> {
  CTC_INLINE static Stored Of(Scaled<float> value) {
    value = Scaled<float>::Normalized(value.mantissa, value.exponent);
    return {static_cast<double>(value.exponent) + (value.mantissa - 1)};
  }
  CTC_INLINE Scaled<float> Get() const {
    const double exponent = floor(value);
    return {1 + static_cast<float>(value - exponent),
            static_cast<int64_t>(exponent)};
  }

  double value;
};

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_SCALED_CUH_
