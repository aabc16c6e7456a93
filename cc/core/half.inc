// Conversions between float and the 16-bit types. They have no branches, so the
// same code works on a scalar and on a vector.
//
// This file has no include guard: include it inside a namespace that defines
// CTC_INLINE, BitCast and Splat. Each SIMD target needs a copy built for its
// instructions. `Bits` is uint32_t or a vector of it, with the 16-bit value in
// its low half.

template <class Float, class Bits>
CTC_INLINE Float FromBFloat16(Bits bits) {
  return BitCast<Float>(bits << 16);
}

template <class Bits, class Float>
CTC_INLINE Bits ToBFloat16(Float value) {
  const Bits bits = BitCast<Bits>(value);
  const Bits nearest_even = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
  return value == value ? nearest_even : Splat<Bits>(0x7fc0u);
}

template <class Float, class Bits>
CTC_INLINE Float FromFloat16(Bits bits) {
  const Bits magnitude = bits & 0x7fff;
  const Bits normal = (magnitude << 13) + (112u << 23);
  const Bits not_finite = normal + (112u << 23);
  const Bits subnormal =
      BitCast<Bits>(BitCast<Float>(normal + (1u << 23)) - 0x1p-14f);
  const Bits wide = magnitude < 0x0400   ? subnormal
                    : magnitude < 0x7c00 ? normal
                                         : not_finite;
  return BitCast<Float>(wide | ((bits & 0x8000) << 16));
}

template <class Bits, class Float>
CTC_INLINE Bits ToFloat16(Float value) {
  const Bits bits = BitCast<Bits>(value);
  const Bits magnitude = bits & 0x7fffffff;
  const Bits normal =
      (magnitude - (112u << 23) + 0xfff + ((magnitude >> 13) & 1)) >> 13;
  // The last place of 0.5f is 2^-24, float16's smallest step.
  const Bits subnormal =
      BitCast<Bits>(BitCast<Float>(magnitude) + 0.5f) - (126u << 23);
  const Bits not_finite =
      value == value ? Splat<Bits>(0x7c00u) : Splat<Bits>(0x7e00u);
  const Bits narrow = magnitude < (113u << 23)   ? subnormal
                      : magnitude < (143u << 23) ? normal
                                                 : not_finite;
  return narrow | ((bits >> 16) & 0x8000);
}
