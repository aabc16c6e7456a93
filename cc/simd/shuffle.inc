// Shuffles, reductions across lanes, and transposes. In a shuffle pattern,
// `Source(i)` is the input lane that goes to output lane i, counting the lanes
// of `a` and then those of `b`.
//
// target.inc compiles this file once per instruction set. It needs vector.inc.

template <class Pattern, class V, size_t... kIndex>
CTC_INLINE V Shuffle(V a, V b, std::index_sequence<kIndex...>) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, Pattern::Source(kIndex)...);
#else
  return __builtin_shuffle(a, b, Signed<V>{Pattern::Source(kIndex)...});
#endif
}

template <class Pattern, class V>
CTC_INLINE V Shuffle(V a, V b) {
  return Shuffle<Pattern>(a, b, std::make_index_sequence<kLanes<Lane<V>>>());
}

template <int kFirst>
struct Window {
  static constexpr int Source(int i) { return kFirst + i; }
};

// Concatenates `a` and `b`, and returns one vector from lane `kFirst` on.
template <int kFirst, class V>
CTC_INLINE V Slide(V a, V b) {
  // Compilers find the two-instruction AVX2 form only for integers.
  return (V)Shuffle<Window<kFirst>>((Signed<V>)a, (Signed<V>)b);
}

template <int kDistance>
struct Exchange {
  static constexpr int Source(int i) { return i ^ kDistance; }
};

// MaxOfLanes and SumOfLanes leave their result in every lane.
template <class V, int kDistance = kLanes<Lane<V>> / 2>
CTC_INLINE V MaxOfLanes(V x) {
  x = Max(x, Shuffle<Exchange<kDistance>>(x, x));
  if constexpr (kDistance > 1) x = MaxOfLanes<V, kDistance / 2>(x);
  return x;
}

template <class V, int kDistance = kLanes<Lane<V>> / 2>
CTC_INLINE V SumOfLanes(V x) {
  x += Shuffle<Exchange<kDistance>>(x, x);
  if constexpr (kDistance > 1) x = SumOfLanes<V, kDistance / 2>(x);
  return x;
}

// Divides a vector into runs of `kRun` lanes, and a run into units of `kUnit`
// lanes. Within each run, the pattern interleaves units of `a` and `b`, taken
// from the run's lower half (kHalf = 0) or its upper half (kHalf = 1).
template <int kWidth, int kRun, int kUnit, int kHalf>
struct Zip {
  static constexpr int Source(int i) {
    const int unit = i % kRun / kUnit;
    return i / kRun * kRun + kHalf * kRun / 2 + unit / 2 * kUnit + i % kUnit +
           unit % 2 * kWidth;
  }
};

// Within each run, transposes the square matrix of units that is formed by
// every `kUnit`-th row.
template <int kRun, int kUnit, class V>
CTC_INLINE void TransposeUnits(V* rows) {
  constexpr int kWidth = kLanes<Lane<V>>;
  constexpr int kCount = kRun / kUnit;
  CTC_UNROLL
  for (int round = 1; round < kCount; round *= 2) {
    V zipped[kCount];
    CTC_UNROLL
    for (int i = 0; i < kCount / 2; ++i) {
      // Recent Intel CPUs have two ports for these shuffles only on integers.
      const auto a = (Signed<V>)rows[i * kUnit];
      const auto b = (Signed<V>)rows[(i + kCount / 2) * kUnit];
      zipped[2 * i] = (V)Shuffle<Zip<kWidth, kRun, kUnit, 0>>(a, b);
      zipped[2 * i + 1] = (V)Shuffle<Zip<kWidth, kRun, kUnit, 1>>(a, b);
    }
    CTC_UNROLL
    for (int i = 0; i < kCount; ++i) rows[i * kUnit] = zipped[i];
  }
}

// Transposes a square of vectors: first within 128-bit blocks, where shuffles
// are cheap, and then the blocks.
template <class V>
CTC_INLINE void Transpose(V* rows) {
  constexpr int kWidth = kLanes<Lane<V>>;
  constexpr int kBlock = 16 / sizeof(Lane<V>);
  CTC_UNROLL
  for (int i = 0; i < kWidth; i += kBlock) TransposeUnits<kBlock, 1>(rows + i);
  if constexpr (kWidth > kBlock) {
    CTC_UNROLL
    for (int i = 0; i < kBlock; ++i) TransposeUnits<kWidth, kBlock>(rows + i);
  }
}

struct Largest {
  template <class V>
  static CTC_INLINE V Of(V a, V b) {
    return Max(a, b);
  }
};

struct Total {
  template <class V>
  static CTC_INLINE V Of(V a, V b) {
    return a + b;
  }
};

// Is TransposeUnits, but combines each pair of results, which halves the rows
// in each round. It leaves one row, in `rows[0]`.
template <class Operation, int kRun, int kUnit, class V>
CTC_INLINE void ReduceUnits(V* rows) {
  constexpr int kWidth = kLanes<Lane<V>>;
  CTC_UNROLL
  for (int half = kRun / kUnit / 2; half > 0; half /= 2) {
    CTC_UNROLL
    for (int i = 0; i < half; ++i) {
      const auto a = (Signed<V>)rows[i * kUnit];
      const auto b = (Signed<V>)rows[(i + half) * kUnit];
      rows[i * kUnit] =
          Operation::Of((V)Shuffle<Zip<kWidth, kRun, kUnit, 0>>(a, b),
                        (V)Shuffle<Zip<kWidth, kRun, kUnit, 1>>(a, b));
    }
  }
}

// Lane i of the result combines the lanes of `vectors[i]`, in an order that is
// the same for every i. `Operation` is Largest or Total.
template <class Operation, class V>
CTC_INLINE V ReduceEach(const V* vectors) {
  constexpr int kWidth = kLanes<Lane<V>>;
  constexpr int kBlock = 16 / sizeof(Lane<V>);
  V rows[kWidth];
  CTC_UNROLL
  for (int i = 0; i < kWidth; ++i) rows[i] = vectors[i];
  CTC_UNROLL
  for (int i = 0; i < kWidth; i += kBlock)
    ReduceUnits<Operation, kBlock, 1>(rows + i);
  if constexpr (kWidth > kBlock) ReduceUnits<Operation, kWidth, kBlock>(rows);
  return rows[0];
}

// Loads a vector from each of `rows`, and transposes that square.
template <class Real>
CTC_INLINE void LoadTransposed(const Real* const* rows, Vec<Real>* square) {
  constexpr int kWidth = kLanes<Real>;
#if CTC_SIMD_BYTES == 32
  // Loading the halves separately transposes the blocks without a shuffle.
  constexpr int kBlock = kWidth / 2;
  CTC_UNROLL
  for (int column = 0; column < kWidth; column += kBlock) {
    CTC_UNROLL
    for (int i = 0; i < kBlock; ++i) {
      square[column + i] = (Vec<Real>)_mm256_loadu2_m128i(
          reinterpret_cast<const __m128i*>(rows[i + kBlock] + column),
          reinterpret_cast<const __m128i*>(rows[i] + column));
    }
    TransposeUnits<kBlock, 1>(square + column);
  }
#else
  CTC_UNROLL
  for (int i = 0; i < kWidth; ++i) square[i] = Load(rows[i]);
  Transpose(square);
#endif
}
