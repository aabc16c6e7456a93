// Reductions over the classes of one frame.
//
// target.inc compiles this file once per instruction set. It needs vector.inc,
// shuffle.inc and scaled.inc.

CTC_INLINE void Prefetch(const void* address) {
  __builtin_prefetch(address, /*rw=*/0, /*locality=*/2);
}

CTC_INLINE void PrefetchBytes(const char* begin, int64_t bytes) {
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

// Returns one value's term in its frame's sum: exp(x - peak) for logits, and 0
// for other inputs, which are not normalised. For every kind of input, an
// invalid value makes the frame's sum NaN.
template <InputKind kKind, class V>
CTC_INLINE V SumTerm(V x, V peak) {
  using Real = Lane<V>;
  if constexpr (kKind == InputKind::kLogits) return Exp(x - peak);
  const V term = x < kInfinity<Real> ? V{} : Splat<V>(kNaN<Real>);
  if constexpr (kKind == InputKind::kLogProbs) return term;
  return x >= 0 ? term : Splat<V>(kNaN<Real>);
}

// The sum of SumTerm over a frame. It prefetches the frame at `upcoming`, whose
// values are `upcoming_size` bytes each, so that memory and arithmetic overlap.
template <InputKind kKind, class Real>
CTC_INLINE Real FrameSum(const Real* values, int64_t count, Vec<Real> peak,
                         const char* upcoming, int64_t upcoming_size) {
  constexpr int kWidth = kLanes<Real>;
  // Summing short runs, and adding those up by Kahan summation, keeps the
  // rounding error from growing with the count.
  constexpr int64_t kRun = 32 * kWidth;
  const int64_t whole = count / kWidth * kWidth;
  Vec<Real> total = {};
  Vec<Real> lost = {};
  for (int64_t begin = 0; begin < whole; begin += kRun) {
    const int64_t end = std::min(whole, begin + kRun);
    Vec<Real> partial = lost;
    for (int64_t i = begin; i < end; i += kWidth) {
      Prefetch(upcoming + i * upcoming_size);
      partial += SumTerm<kKind>(Load(values + i), peak);
    }
    const Vec<Real> joined = total + partial;
    lost = partial - (joined - total);
    total = joined;
  }
  Prefetch(upcoming + (count - 1) * upcoming_size);
  if (whole < count) {
    const Real impossible = kKind == InputKind::kProbs ? 0 : -kInfinity<Real>;
    total += SumTerm<kKind>(
        LoadFirst(values + whole, count - whole, impossible), peak);
  }
  return SumOfLanes(total)[0];
}
