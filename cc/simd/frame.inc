// Reductions over the classes of one frame.
//
// target.inc compiles this file once per instruction set. It needs vector.inc,
// shuffle.inc and exp.inc.

CTC_INLINE void Prefetch(const void* address) {
  __builtin_prefetch(address, /*rw=*/0, /*locality=*/2);
}

CTC_INLINE void PrefetchToWrite(const void* address) {
  __builtin_prefetch(address, /*rw=*/1);
}

CTC_INLINE void PrefetchBytes(const void* address, int64_t bytes) {
  const char* begin = static_cast<const char*>(address);
  for (int64_t i = 0; i < bytes; i += kCacheLine) Prefetch(begin + i);
  Prefetch(begin + bytes - 1);
}

// Returns the frame's largest value in every lane, ignoring NaNs.
template <class Real>
CTC_INLINE Vec<Real> FrameMax(const Real* values, int64_t count) {
  constexpr int kWidth = kLanes<Real>;
  Vec<Real> a = Splat<Vec<Real>>(-kInfinity<Real>), b = a, c = a, d = a;
  int64_t i = 0;
  for (; i + 4 * kWidth <= count; i += 4 * kWidth) {
    a = Max(Load(values + i), a);
    b = Max(Load(values + i + kWidth), b);
    c = Max(Load(values + i + 2 * kWidth), c);
    d = Max(Load(values + i + 3 * kWidth), d);
  }
  for (; i + kWidth <= count; i += kWidth) a = Max(Load(values + i), a);
  if (i < count) b = Max(LoadFirst(values + i, count - i, -kInfinity<Real>), b);
  return MaxOfLanes(Max(Max(a, b), Max(c, d)));
}

// Adds one value's term to its frame's sum: exp(x - peak) for logits, and 0 for
// other inputs, which are not normalised. For every kind of input, an invalid
// value makes the sum NaN.
template <InputKind kKind, class V>
CTC_INLINE V PlusTerm(V sum, V x, V peak) {
  using Real = Lane<V>;
  if constexpr (kKind == InputKind::kLogits)
    return WeightedExp<V>()(x - peak, sum);
  const V term = x < kInfinity<Real> ? V{} : Splat<V>(kNaN<Real>);
  if constexpr (kKind == InputKind::kLogProbs) return sum + term;
  return sum + (x >= 0 ? term : Splat<V>(kNaN<Real>));
}

// The sum of a frame's terms, spread over the lanes. It prefetches the frame at
// `upcoming`, whose values are `upcoming_size` bytes each, so that memory and
// arithmetic overlap.
template <InputKind kKind, class Real>
CTC_INLINE Vec<Real> LaneSums(const Real* values, int64_t count, Vec<Real> peak,
                              const char* upcoming, int64_t upcoming_size) {
  constexpr int kWidth = kLanes<Real>;
  constexpr int kLine = kCacheLine / sizeof(Real);
  // Summing short runs, and adding those up by Kahan summation, keeps the
  // rounding error from growing with the count.
  constexpr int64_t kRun = 32 * kWidth;
  const int64_t whole = count / kLine * kLine;
  Vec<Real> total = {};
  Vec<Real> lost = {};
  for (int64_t begin = 0; begin < whole; begin += kRun) {
    const int64_t end = std::min(whole, begin + kRun);
    Vec<Real> partial = lost;
    for (int64_t line = begin; line < end; line += kLine) {
      Prefetch(upcoming + line * upcoming_size);
      CTC_UNROLL
      for (int i = 0; i < kLine; i += kWidth)
        partial = PlusTerm<kKind>(partial, Load(values + line + i), peak);
    }
    const Vec<Real> joined = total + partial;
    lost = partial - (joined - total);
    total = joined;
  }
  Prefetch(upcoming + (count - 1) * upcoming_size);
  const Real impossible = kKind == InputKind::kProbs ? 0 : -kInfinity<Real>;
  for (int64_t i = whole; i < count; i += kWidth) {
    const int rest = std::min<int64_t>(kWidth, count - i);
    total =
        PlusTerm<kKind>(total, LoadFirst(values + i, rest, impossible), peak);
  }
  return total;
}

template <InputKind kKind, class Real>
CTC_INLINE Real FrameSum(const Real* values, int64_t count, Vec<Real> peak,
                         const char* upcoming, int64_t upcoming_size) {
  return SumOfLanes(
      LaneSums<kKind>(values, count, peak, upcoming, upcoming_size))[0];
}
