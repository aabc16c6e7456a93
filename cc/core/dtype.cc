#include "cc/core/dtype.h"

#include <cstring>

namespace tf_ctc {
namespace {

template <class To, class From>
To BitCast(From from) {
  To to;
  std::memcpy(&to, &from, sizeof(to));
  return to;
}

template <class T>
T Splat(T value) {
  return value;
}

#define CTC_INLINE inline
#include "cc/core/half.inc"

}  // namespace

double LoadScalar(const void* array, DType dtype, int64_t index) {
  if (dtype == DType::kFloat64) return static_cast<const double*>(array)[index];
  if (dtype == DType::kFloat32) return static_cast<const float*>(array)[index];
  const uint32_t bits = static_cast<const uint16_t*>(array)[index];
  return dtype == DType::kFloat16 ? FromFloat16<float>(bits)
                                  : FromBFloat16<float>(bits);
}

void StoreScalar(void* array, DType dtype, int64_t index, double value) {
  const auto single = static_cast<float>(value);
  if (dtype == DType::kFloat64) {
    static_cast<double*>(array)[index] = value;
  } else if (dtype == DType::kFloat32) {
    static_cast<float*>(array)[index] = single;
  } else {
    static_cast<uint16_t*>(array)[index] = dtype == DType::kFloat16
                                               ? ToFloat16<uint32_t>(single)
                                               : ToBFloat16<uint32_t>(single);
  }
}

}  // namespace tf_ctc
