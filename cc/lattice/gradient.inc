// Writes the gradient in one pass (equation 16 of Graves et al., 2006). The
// softmax is computed again, which is cheaper than storing it.
//
// target.inc compiles this file once per instruction set. It needs vector.inc,
// convert.inc, exp.inc, frame.inc and row_frames.inc.

// A gradient of this size would not stay in the cache, so it is streamed.
inline constexpr int64_t kLeastStreamedBytes = 16 << 20;
inline constexpr int64_t kLargeFrameBytes = 2048;

// A CPU first matches a load with earlier stores by their places in a page. If
// it seems to match a streamed store, the load waits for main memory, which can
// triple the time. So streamed stores must not run just ahead of the loads.
CTC_INLINE uint64_t PlaceInPage(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % kPage;
}

// Writes softmax_weight * exp(logits - peak) - weight * posteriors, or without
// kSoftmax just softmax_weight in place of the first term.
template <bool kSoftmax, class Real>
struct GradientFrame {
  using V = Vec<Real>;
  static constexpr int kWidth = kLanes<Real>;
  static constexpr int kLine = kCacheLine / sizeof(Real);

  template <bool kStreams>
  CTC_INLINE void Write(int64_t classes, Real* output) const {
    const WeightedExp<V> exp(softmax_weight);
    const auto terms = [&](V given, V shares) __attribute__((always_inline)) {
      const V subtracted = shares * -weight;
      return kSoftmax ? exp(given - peak, subtracted)
                      : subtracted + softmax_weight;
    };
    // Only whole cache lines can be streamed.
    const int64_t misplaced = -reinterpret_cast<uintptr_t>(output) % kCacheLine;
    const int64_t begin = kStreams ? misplaced / sizeof(Real) : 0;
    const int64_t end = begin + (classes - begin) / kLine * kLine;
    const auto write_edge = [&](int64_t first,
                                int64_t last) __attribute__((always_inline)) {
      for (int64_t c = first; c < last; c += kWidth) {
        const int count = std::min<int64_t>(kWidth, last - c);
        const V given = kSoftmax ? LoadFirst(logits + c, count, peak) : V{};
        StoreFirst(terms(given, LoadFirst(posteriors + c, count, Real{0})),
                   count, output + c);
      }
    };
    write_edge(0, begin);
    const bool backward =
        kStreams &&
        (PlaceInPage(output) - PlaceInPage(logits) - 1) % kPage < kPage / 2;
    for (int64_t turn = begin; turn < end; turn += kLine) {
      const int64_t line = backward ? begin + end - kLine - turn : turn;
      if (kSoftmax) Prefetch(upcoming + turn * upcoming_size);
      if (!kStreams) PrefetchToWrite(upcoming_output + turn * upcoming_size);
      CTC_UNROLL
      for (int i = 0; i < kLine; i += kWidth) {
        const int64_t c = line + i;
        const V result =
            terms(kSoftmax ? Load(logits + c) : V{}, Load(posteriors + c));
        kStreams ? Stream(result, output + c) : Store(result, output + c);
      }
    }
    const int64_t tail = classes - (classes - end) % kWidth;
    for (int64_t c = end; c < tail; c += kWidth)
      Store(terms(kSoftmax ? Load(logits + c) : V{}, Load(posteriors + c)),
            output + c);
    write_edge(tail, classes);
    const int64_t last = (classes - 1) * upcoming_size;
    if (kSoftmax) Prefetch(upcoming + last);
    if (kStreams && begin > 0) PrefetchToWrite(upcoming_output);
    if (end < classes) PrefetchToWrite(upcoming_output + last);
  }

  const Real* logits;
  const Real* posteriors;  // One for each class.
  Real peak;
  Real softmax_weight;
  Real weight;
  // A later frame to prefetch, whose values are `upcoming_size` bytes each.
  const char* upcoming;
  const char* upcoming_output;
  int64_t upcoming_size;
};

template <class Real>
CTC_INLINE const Real* PosteriorsAt(const GradientTask& task, int64_t row,
                                    int64_t frame) {
  return static_cast<const Real*>(task.saved.posteriors) +
         (row * task.problem->values.frames + frame) * task.problem->slots;
}

// The row's sums follow its peaks.
template <class Real>
CTC_INLINE const Real* PeaksOf(const GradientTask& task, int64_t row) {
  return static_cast<const Real*>(task.saved.normalizers) +
         row * 2 * task.problem->values.frames;
}

// `zeros` is a page longer than a frame, and is left as it was.
template <bool kSoftmax, bool kStreams, class Real>
void WriteSpan(const GradientTask& task, Spans::Span span, Spans::Span next,
               Real* zeros, Real* converted) {
  const LossProblem& problem = *task.problem;
  const FramesView logits = problem.values;
  const int64_t slots = problem.slots;
  const int64_t length = problem.lengths[span.row];
  const bool spreads = !problem.slots_are_classes();
  const int32_t* labels = problem.labels.row(span.row);
  const int32_t label_count = problem.labels.length(span.row);
  const Real* peaks = PeaksOf<Real>(task, span.row);
  const Real* sums = peaks + logits.frames;
  const Real weight = task.weights[span.row];
  const bool direct = logits.dtype == kDTypeOf<Real>;
  const bool large = logits.frame_bytes() >= kLargeFrameBytes;
  const RowOffsets offsets = logits.OffsetsOf(span.row);
  const RowOffsets next_offsets = logits.OffsetsOf(next.row);
  const char* const input = static_cast<const char*>(logits.data);
  const auto clear = [&](Real* by_class) {
    for (int32_t u = 0; spreads && u < label_count; ++u)
      by_class[labels[u]] = 0;
    by_class[problem.blank] = 0;
  };
  Prefetch(PeaksOf<Real>(task, next.row) + next.begin);
  Prefetch(PeaksOf<Real>(task, next.row) + logits.frames + next.begin);

  for (int64_t t = span.begin; t < span.end; ++t) {
    char* output = task.output + offsets[t];
    if (t >= length || sums[t] == 0) {
      std::memset(output, 0, logits.frame_bytes());
      continue;
    }
    const Real* posteriors = PosteriorsAt<Real>(task, span.row, t);
    // While a large frame is written, the frame after it is prefetched. For
    // small frames, the matching frame of the next span is prefetched instead.
    const int64_t same_place =
        std::min(next.begin + t - span.begin, next.end - 1);
    PrefetchBytes(PosteriorsAt<Real>(task, next.row, same_place),
                  slots * sizeof(Real));
    Real* by_class = zeros;
    if (kStreams) {
      by_class += (PlaceInPage(input + offsets[t]) - PlaceInPage(zeros)) %
                  kPage / sizeof(Real);
    }
    if (spreads) {
      // A class that recurs has its posterior in its first slot.
      for (int32_t u = label_count; u > 0; --u)
        by_class[labels[u - 1]] = posteriors[u];
      by_class[problem.blank] = posteriors[0];
    }
    const int64_t upcoming = !large             ? next_offsets[same_place]
                             : t + 1 < span.end ? offsets[t + 1]
                                                : next_offsets[next.begin];
    const GradientFrame<kSoftmax, Real> frame = {
        kSoftmax ? ReadFrame(logits, input + offsets[t], converted) : nullptr,
        spreads ? by_class : posteriors,
        SoftmaxShift(problem.options, peaks[t]),
        // In a row with bad values, the sum is NaN.
        kSoftmax ? weight / sums[t] : 0 * sums[t], weight, input + upcoming,
        task.output + upcoming, SizeOf(logits.dtype)};
    frame.template Write<kStreams>(
        logits.classes, direct ? reinterpret_cast<Real*>(output) : converted);
    if constexpr (sizeof(Real) == 4) {
      if (!direct) ConvertTo(logits.dtype, converted, logits.classes, output);
    }
    if (kStreams) clear(by_class);
  }
  if (!kStreams) clear(zeros);
}

// The same for frames of few classes, where most of that time would go on each
// frame's edges and on waiting for its scattered posteriors. This writes the
// softmax of the whole span, each frame with a last vector that overlaps the
// one before it. It then takes the posteriors off in place. `converted` needs
// room for the span.
template <bool kSoftmax, class Real>
void WriteSmallFrames(const GradientTask& task, Spans::Span span,
                      Spans::Span next, Real* converted, Real*) {
  using V = Vec<Real>;
  constexpr int kWidth = kLanes<Real>, kFrames = Spans::kFrames;
  const LossProblem& problem = *task.problem;
  const FramesView logits = problem.values;
  const int64_t classes = logits.classes, last = classes - kWidth;
  const int64_t slots = problem.slots, value_bytes = SizeOf(logits.dtype);
  const Real* peaks = PeaksOf<Real>(task, span.row) + span.begin;
  const Real* sums = peaks + logits.frames;
  const Real weight = task.weights[span.row];
  const bool direct = logits.dtype == kDTypeOf<Real>;
  const RowOffsets offsets = logits.OffsetsOf(span.row);
  const RowOffsets next_offsets = logits.OffsetsOf(next.row);
  const char* const input = static_cast<const char*>(logits.data);
  char* const output = task.output;
  Prefetch(PeaksOf<Real>(task, next.row) + next.begin);
  Prefetch(PeaksOf<Real>(task, next.row) + logits.frames + next.begin);
  PrefetchBytes(PosteriorsAt<Real>(task, next.row, next.begin),
                (next.end - next.begin) * slots * sizeof(Real));

  // The frames that have a gradient come first in a row.
  const int64_t real = std::min<int64_t>(span.end, problem.lengths[span.row]);
  int count = 0;
  const Real* given[kFrames];
  Real* results[kFrames];
  Real softmax_weights[kFrames];
  int64_t upcoming[kFrames];
  for (; span.begin + count < real && sums[count] != 0; ++count) {
    const int64_t at = offsets[span.begin + count];
    Real* const own = converted + count * classes;
    given[count] = kSoftmax ? ReadFrame(logits, input + at, own) : nullptr;
    results[count] = direct ? reinterpret_cast<Real*>(output + at) : own;
    // In a row with bad values, the sum is NaN.
    softmax_weights[count] = kSoftmax ? weight / sums[count] : 0 * sums[count];
    upcoming[count] = next_offsets[std::min(next.begin + count, next.end - 1)];
  }
  for (int64_t t = span.begin + count; t < span.end; ++t)
    std::memset(output + offsets[t], 0, logits.frame_bytes());

  for (int i = 0; i < count; ++i) {
    const Real* const frame = given[i];
    Real* const result = results[i];
    const V peak = Splat<V>(SoftmaxShift(problem.options, peaks[i]));
    const V constant = Splat<V>(softmax_weights[i]);
    const WeightedExp<V> exp(softmax_weights[i]);
    const auto softmax = [&](int64_t c) __attribute__((always_inline)) {
      return kSoftmax ? exp(Load(frame + c) - peak, V{}) : constant;
    };
    const V tail = softmax(last);  // The result may overwrite the frame.
    int64_t ahead = upcoming[i];
    for (int64_t c = 0; c < last; c += kWidth, ahead += kWidth * value_bytes) {
      if (kSoftmax) Prefetch(input + ahead);
      PrefetchToWrite(output + ahead);
      Store(softmax(c), result + c);
    }
    Store(tail, result + last);
  }

  // Both layouts of the posteriors must round alike, so nothing is fused.
  const Real* posteriors = PosteriorsAt<Real>(task, span.row, span.begin);
  const int32_t* labels = problem.labels.row(span.row);
  const int32_t label_count = problem.labels.length(span.row);
  for (int i = 0; i < count; ++i, posteriors += slots) {
    Real* const result = results[i];
    if (problem.slots_are_classes()) {
      const V tail = Load(result + last) - Load(posteriors + last) * weight;
      for (int64_t c = 0; c < last; c += kWidth)
        Store(Load(result + c) - Load(posteriors + c) * weight, result + c);
      Store(tail, result + last);
    } else {
      result[problem.blank] -= posteriors[0] * weight;
      CTC_PRAGMA(GCC unroll 4)
      for (int32_t u = 0; u < label_count; ++u)
        result[labels[u]] -= posteriors[u + 1] * weight;
    }
    if constexpr (sizeof(Real) == 4) {
      if (!direct)
        ConvertTo(logits.dtype, result, classes,
                  output + offsets[span.begin + i]);
    }
  }
}

static_assert(Spans::kFrames * kFewClasses * sizeof(float) <= kPage,
              "WriteSmallFrames converts a span in the scratch's page");

template <class Real>
void WriteGradient(const GradientTask& task, int64_t first_span,
                   int64_t last_span, Real* scratch) {
  const FramesView& logits = task.problem->values;
  const bool streams = logits.bytes() >= kLeastStreamedBytes &&
                       logits.frame_bytes() >= kLargeFrameBytes &&
                       logits.dtype == kDTypeOf<Real> &&
                       task.output != logits.data;
  auto write = task.with_softmax ? WriteSpan<true, false, Real>
                                 : WriteSpan<false, false, Real>;
  if (streams) {
    write = task.with_softmax ? WriteSpan<true, true, Real>
                              : WriteSpan<false, true, Real>;
  } else if (logits.classes >= kLanes<Real> && logits.classes <= kFewClasses) {
    write = task.with_softmax ? WriteSmallFrames<true, Real>
                              : WriteSmallFrames<false, Real>;
  }
  const Spans spans(logits);
  Spans::Span next = spans[first_span];
  for (int64_t i = first_span; i < last_span; ++i) {
    const Spans::Span span = next;
    if (i + 1 < last_span) next = spans[i + 1];
    write(task, span, next, scratch + logits.classes, scratch);
  }
  if (streams) FinishStreaming();
}
