// The decoders' per-frame kernels. They find a frame's peak (its largest
// value), its softmax sum, and its classes above a cutoff.
//
// target.inc compiles this file once per instruction set. It needs vector.inc,
// shuffle.inc, convert.inc and frame.inc.

// Loads a vector, or the `count` values that are left and then `filler`.
template <class Real>
CTC_INLINE Vec<Real> LoadUpTo(const Real* values, int64_t count, Real filler) {
  return count >= kLanes<Real> ? Load(values)
                               : LoadFirst(values, count, filler);
}

// FindPeak for a wide frame. Each lane tracks only which block of four vectors
// had its best value, and the peak's block is then read again.
template <class Real>
CTC_INLINE FramePeak FindPeakByBlocks(const Real* values, int64_t count,
                                      const char* upcoming,
                                      int64_t upcoming_size) {
  using V = Vec<Real>;
  constexpr int kWidth = kLanes<Real>;
  constexpr int kBlock = 4 * kWidth;
  V best = Splat<V>(-kInfinity<Real>);
  Signed<V> best_start = {}, start = {}, nans = {};
  int64_t i = 0;
  for (; i + kBlock <= count; i += kBlock, start += kBlock) {
    for (size_t byte = 0; byte < 4 * sizeof(V); byte += kCacheLine)
      Prefetch(upcoming + (i + byte / sizeof(Real)) * upcoming_size);
    const V a = Load(values + i), b = Load(values + i + kWidth),
            c = Load(values + i + 2 * kWidth),
            d = Load(values + i + 3 * kWidth);
    const V x = Max(Max(a, b), Max(c, d));
    best_start = x > best ? start : best_start;
    best = Max(x, best);
    nans |= (a != a) | (b != b) | (c != c) | (d != d);
  }
  for (; i < count; i += kWidth) {
    Prefetch(upcoming + i * upcoming_size);
    const V x = LoadUpTo(values + i, count - i, -kInfinity<Real>);
    best_start = x > best ? start : best_start;
    best = Max(x, best);
    nans |= x != x;
  }
  // A lane with all its bits set is a NaN too.
  if (LanesAtLeast((V)nans, V{}) != (1u << kWidth) - 1)
    return {kNaN<double>, 0};
  const V peak = MaxOfLanes(best);
  int64_t first = count;
  for (uint32_t ties = LanesAtLeast(best, peak); ties; ties &= ties - 1)
    first = std::min<int64_t>(first, best_start[__builtin_ctz(ties)]);
  uint64_t found = 0;
  for (int k = 0; k < kBlock && first + k < count; k += kWidth) {
    const V x = LoadUpTo(values + first + k, count - first - k, kNaN<Real>);
    found |= uint64_t{LanesAtLeast(x, peak)} << k;
  }
  return {peak[0], static_cast<int32_t>(first + __builtin_ctzll(found))};
}

// Finds the peak in one pass: each lane tracks its best value and where that
// value was. It prefetches `upcoming` as FrameSum does.
template <class Real>
CTC_INLINE FramePeak FindPeak(const Real* values, int64_t count,
                              const char* upcoming, int64_t upcoming_size) {
  using V = Vec<Real>;
  constexpr int kWidth = kLanes<Real>;
  if (count >= 16 * kWidth)
    return FindPeakByBlocks(values, count, upcoming, upcoming_size);
  V best = Splat<V>(-kInfinity<Real>);
  Signed<V> best_start = {};
  Signed<V> start = {};
  V nans = {};
  for (int64_t i = 0; i < count; i += kWidth, start += kWidth) {
    Prefetch(upcoming + i * upcoming_size);
    const V x = LoadUpTo(values + i, count - i, -kInfinity<Real>);
    best_start = x > best ? start : best_start;
    best = Max(x, best);
    nans = x == x ? nans : x;
  }
  if (LanesAtLeast(nans, V{}) != (1u << kWidth) - 1) return {kNaN<double>, 0};
  const V peak = MaxOfLanes(best);
  int64_t index = count;
  for (uint32_t ties = LanesAtLeast(best, peak); ties; ties &= ties - 1) {
    const int lane = __builtin_ctz(ties);
    index = std::min<int64_t>(index, best_start[lane] + lane);
  }
  return {peak[0], static_cast<int32_t>(index)};
}

template <class Real>
void FindPeaks(const Emissions& emissions, bool softmax, int64_t first_span,
               int64_t last_span, Real* scratch, FramePeak* peaks) {
  const FramesView inputs = emissions.values;
  const Spans spans(inputs);
  Spans::Span next = spans[first_span];
  for (int64_t i = first_span; i < last_span; ++i) {
    const Spans::Span span = next;
    if (i + 1 < last_span) next = spans[i + 1];
    const int64_t end =
        std::min<int64_t>(span.end, emissions.lengths[span.row]);
    for (int64_t t = span.begin; t < end; ++t) {
      const char* upcoming = t + 1 < end ? inputs.at(span.row, t + 1)
                                         : inputs.at(next.row, next.begin);
      const int64_t size = SizeOf(inputs.dtype);
      const Real* values = ReadFrame(inputs, inputs.at(span.row, t), scratch);
      FramePeak peak = FindPeak(values, inputs.classes, upcoming, size);
      if (softmax) {
        peak.value = -std::log(FrameSum<InputKind::kLogits>(
            values, inputs.classes, Splat<Vec<Real>>(peak.value), upcoming,
            size));
      }
      peaks[span.row * inputs.frames + t] = peak;
    }
  }
}

// The sum of the values, or NaN if one is negative.
template <class Real>
CTC_INLINE Real SumOfProbabilities(const Real* values, int64_t count,
                                   const char* upcoming,
                                   int64_t upcoming_size) {
  using V = Vec<Real>;
  constexpr int kWidth = kLanes<Real>;
  V sum = {}, highest_negated = {};
  int64_t i = 0;
  for (; i + 4 * kWidth <= count; i += 4 * kWidth) {
    for (size_t byte = 0; byte < 4 * sizeof(V); byte += kCacheLine)
      Prefetch(upcoming + (i + byte / sizeof(Real)) * upcoming_size);
    const V a = Load(values + i), b = Load(values + i + kWidth),
            c = Load(values + i + 2 * kWidth),
            d = Load(values + i + 3 * kWidth);
    sum += (a + b) + (c + d);
    highest_negated = Max(Max(Max(-a, -b), Max(-c, -d)), highest_negated);
  }
  for (; i < count; i += kWidth) {
    const V x = LoadUpTo(values + i, count - i, Real{0});
    sum += x;
    highest_negated = Max(-x, highest_negated);
  }
  return MaxOfLanes(highest_negated)[0] > 0 ? kNaN<Real> : SumOfLanes(sum)[0];
}

// With kAuto, a frame holds probabilities if none is negative and the largest
// is below this. So they may be rounded, truncated, or scaled by a penalty. As
// logits, such values would give no class much more than half the probability.
CTC_INLINE double LargestProbability(int64_t classes) {
  return classes < 5 ? 1.5 : __builtin_log(classes);
}

template <class Real>
void SummarizeFrames(const Emissions& emissions, int64_t row, int64_t first,
                     int count, InputKind kind, Real* scratch,
                     FrameSummary<Real>* summaries) {
  const FramesView inputs = emissions.values;
  const bool with_sum = kind != InputKind::kLogProbs;
  const int64_t size = SizeOf(inputs.dtype);
  const int64_t last = emissions.lengths[row] - 1;
  // The slower of the two passes prefetches, since it hides more latency.
  const auto later = [&](int i) {
    return inputs.at(row, std::min(first + i + count, last));
  };
  for (int i = 0; i < count; ++i) {
    const char* frame = inputs.at(row, first + i);
    const char* upcoming = with_sum ? frame : later(i);
    const Real* values = ReadFrame(inputs, frame, scratch);
    if (values == scratch) scratch += inputs.classes;
    summaries[i] = {values, FindPeak(values, inputs.classes, upcoming, size), 1,
                    with_sum ? InputKind::kLogits : kind};
  }
  const double largest_probability =
      kind == InputKind::kAuto ? LargestProbability(inputs.classes) : 0;
  for (int i = 0; with_sum && i < count; ++i) {
    auto& [values, peak, sum, own_kind, scale] = summaries[i];
    if (kind == InputKind::kProbs ||
        (peak.value > 0 && peak.value < largest_probability)) {
      const Real total =
          SumOfProbabilities(values, inputs.classes, later(i), size);
      if (kind == InputKind::kProbs || !std::isnan(total)) {
        own_kind = InputKind::kProbs;
        if (kind == InputKind::kAuto) scale = total;
        sum = total / peak.value;
        if (std::isnan(total)) peak.value = total;
        continue;
      }
    }
    sum = FrameSum<InputKind::kLogits>(
        values, inputs.classes, Splat<Vec<Real>>(peak.value), later(i), size);
  }
}

template <class Real>
int32_t SelectClasses(const Real* values, int32_t classes, Real cutoff,
                      int32_t* selected) {
  constexpr int kWidth = kLanes<Real>;
  constexpr int kBlock = 4 * kWidth;
  const Vec<Real> least = Splat<Vec<Real>>(cutoff);
  int32_t count = 0;
  for (int32_t c = 0; c < classes; c += kWidth) {
    // In a wide frame, most blocks have no such class.
    for (; c % kBlock == 0 && classes - c > kBlock; c += kBlock) {
      const auto any = (Load(values + c) >= least) |
                       (Load(values + c + kWidth) >= least) |
                       (Load(values + c + 2 * kWidth) >= least) |
                       (Load(values + c + 3 * kWidth) >= least);
      // A lane with all its bits set is a NaN.
      if (LanesAtLeast((Vec<Real>)any, Vec<Real>{}) != (1u << kWidth) - 1)
        break;
    }
    const Vec<Real> x = LoadUpTo(values + c, classes - c, kNaN<Real>);
    for (uint32_t lanes = LanesAtLeast(x, least); lanes; lanes &= lanes - 1)
      selected[count++] = c + __builtin_ctz(lanes);
  }
  return count;
}
