// Dual numbers, for forward-mode differentiation. A Dual is a Scaled plus a
// tangent: its derivative along one direction, which shares its exponent.
// Running the sweeps on Dual in place of Scaled gives the posteriors'
// derivatives, which the Hessian-vector product needs.
//
// target.inc compiles this file once per instruction set. It needs vector.inc,
// shuffle.inc and scaled.inc.

template <class V>
struct Dual {
  V mantissa;
  V exponent;
  V tangent = {};
};

template <class V>
CTC_INLINE Dual<V> Times(Dual<V> a, Dual<V> b) {
  return {a.mantissa * b.mantissa, a.exponent + b.exponent,
          MulAdd(a.tangent, b.mantissa, a.mantissa * b.tangent)};
}

template <class V>
CTC_INLINE Dual<V> Plus(Dual<V> a, Dual<V> b) {
  const V top = Max(a.exponent, b.exponent);
  const V of_a = PowerOfTwo(a.exponent - top);
  const V of_b = PowerOfTwo(b.exponent - top);
  return {MulAdd(a.mantissa, of_a, b.mantissa * of_b), top,
          MulAdd(a.tangent, of_a, b.tangent * of_b)};
}

template <class V>
CTC_INLINE Dual<V> Select(Signed<V> choice, Dual<V> a, Dual<V> b) {
  return {choice < 0 ? a.mantissa : b.mantissa,
          choice < 0 ? a.exponent : b.exponent,
          choice < 0 ? a.tangent : b.tangent};
}

template <int kFirst, class V>
CTC_INLINE Dual<V> Slide(Dual<V> a, Dual<V> b) {
  return {Slide<kFirst>(a.mantissa, b.mantissa),
          Slide<kFirst>(a.exponent, b.exponent),
          Slide<kFirst>(a.tangent, b.tangent)};
}

template <class V>
CTC_INLINE Dual<V> SplatLane(const Dual<V>& x, int lane) {
  return {Splat<V>(x.mantissa[lane]), Splat<V>(x.exponent[lane]),
          Splat<V>(x.tangent[lane])};
}

template <class V>
CTC_INLINE Dual<V> Normalized(Dual<V> x) {
  const Scaled<V> value = Normalized(Scaled<V>{x.mantissa, x.exponent});
  return {value.mantissa, value.exponent,
          x.tangent * (value.mantissa / x.mantissa)};
}

template <class V>
CTC_INLINE Dual<V> Copy(const Dual<V>& x) {
  return {x.mantissa, x.exponent, x.tangent};
}

template <class V>
CTC_INLINE void Assign(Dual<V>* target, Dual<V> x) {
  target->mantissa = x.mantissa;
  target->exponent = x.exponent;
  target->tangent = x.tangent;
}

template <class Value>
inline constexpr bool kIsDual = false;
template <class V>
inline constexpr bool kIsDual<Dual<V>> = true;
