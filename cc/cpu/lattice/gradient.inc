// Writes the gradient in one pass (equation 16 of Graves et al., 2006). The
// softmax is computed again, which is cheaper than storing it.
//
// target.inc compiles this file once per instruction set. It needs vector.inc,
// convert.inc, scaled.inc and frame.inc.

template <class Real>
struct GradientFrame {
  const Real* logits;
  const char* upcoming;  // Logits to prefetch, each `upcoming_size` bytes.
  const char* upcoming_output;
  int64_t upcoming_size;
  const Real* posteriors;
  Real peak;
  Real softmax_weight;
  Real posterior_weight;
};

template <bool kSoftmax, bool kPosteriors, class V>
CTC_INLINE V GradientTerms(V logits, V posteriors,
                           const GradientFrame<Lane<V>>& frame) {
  V result = Splat<V>(frame.softmax_weight);
  if constexpr (kSoftmax) result *= Exp(logits - frame.peak);
  // This is not a MulAdd, so that it rounds like the separate subtraction in
  // WriteSpan. Both slot layouts then give the same bits.
  if constexpr (kPosteriors) result -= posteriors * frame.posterior_weight;
  return result;
}

template <bool kSoftmax, bool kPosteriors, class Real>
CTC_INLINE void WriteClasses(const GradientFrame<Real>& frame, int64_t classes,
                             Real* output) {
  using V = Vec<Real>;
  int64_t c = 0;
  for (; c + kLanes<Real> <= classes; c += kLanes<Real>) {
    if (kSoftmax) {
      Prefetch(frame.upcoming + c * frame.upcoming_size);
      __builtin_prefetch(frame.upcoming_output + c * frame.upcoming_size,
                         /*rw=*/1);
    }
    const V logits = kSoftmax ? Load(frame.logits + c) : V{};
    const V posteriors = kPosteriors ? Load(frame.posteriors + c) : V{};
    Store(GradientTerms<kSoftmax, kPosteriors>(logits, posteriors, frame),
          output + c);
  }
  if (const int count = classes - c; count > 0) {
    const V logits =
        kSoftmax ? LoadFirst(frame.logits + c, count, frame.peak) : V{};
    const V posteriors =
        kPosteriors ? LoadFirst(frame.posteriors + c, count, Real{0}) : V{};
    StoreFirst(GradientTerms<kSoftmax, kPosteriors>(logits, posteriors, frame),
               count, output + c);
  }
}

template <bool kSoftmax, bool kSlotsAreClasses, class Real>
void WriteSpan(const GradientTask& task, Spans::Span span, Spans::Span next,
               Real* scratch) {
  const LossProblem& problem = *task.problem;
  const FramesView logits = problem.values;
  const int64_t slots = problem.slots;
  const int64_t length = problem.lengths[span.row];
  const int32_t* labels = problem.labels.row(span.row);
  const int32_t label_count = problem.labels.length(span.row);
  const Real* peaks = static_cast<const Real*>(task.saved.normalizers) +
                      span.row * 2 * logits.frames;
  const Real* sums = peaks + logits.frames;
  const Real weight = task.weights[span.row];
  const bool direct = logits.dtype == kDTypeOf<Real>;
  // While a large frame is written, the frame after it is prefetched. For small
  // frames, the matching frame of the next span is prefetched instead.
  const bool large = logits.frame_bytes() >= 2048;
  const int64_t stride = logits.frame_stride();
  const char* input = logits.at(span.row, span.begin);
  char* output = task.output + logits.offset(span.row, span.begin);

  for (int64_t t = span.begin; t < span.end;
       ++t, input += stride, output += stride) {
    if (t >= length || sums[t] == 0) {
      std::memset(output, 0, logits.frame_bytes());
      continue;
    }
    GradientFrame<Real> frame = {};
    frame.posteriors = static_cast<const Real*>(task.saved.posteriors) +
                       (span.row * logits.frames + t) * slots;
    frame.posterior_weight = weight;
    if constexpr (kSoftmax) {
      const int64_t same_place =
          std::min(next.begin + t - span.begin, next.end - 1);
      frame.upcoming = !large             ? logits.at(next.row, same_place)
                       : t + 1 < span.end ? input + stride
                                          : logits.at(next.row, next.begin);
      frame.upcoming_output =
          task.output +
          (frame.upcoming - static_cast<const char*>(logits.data));
      frame.upcoming_size = SizeOf(logits.dtype);
      frame.logits = ReadFrame(logits, input, scratch);
      frame.peak = peaks[t];
      frame.softmax_weight = weight / sums[t];
    } else {
      frame.softmax_weight = 0 * sums[t];  // 0, or NaN in a bad row.
    }
    Real* result = direct ? reinterpret_cast<Real*>(output) : scratch;
    WriteClasses<kSoftmax, kSlotsAreClasses>(frame, logits.classes, result);
    if constexpr (!kSlotsAreClasses) {
      result[problem.blank] -= frame.posteriors[0] * weight;
      for (int32_t u = 0; u < label_count; ++u) {
        result[labels[u]] -= frame.posteriors[u + 1] * weight;
      }
    }
    if constexpr (sizeof(Real) == 4) {
      if (!direct) ConvertTo(logits.dtype, scratch, logits.classes, output);
    }
  }
}

template <class Real>
void WriteGradient(const GradientTask& task, int64_t first_span,
                   int64_t last_span, Real* scratch) {
  const bool dense = task.problem->slots_are_classes();
  const auto write =
      task.with_softmax
          ? (dense ? WriteSpan<true, true, Real> : WriteSpan<true, false, Real>)
          : (dense ? WriteSpan<false, true, Real>
                   : WriteSpan<false, false, Real>);
  const Spans spans(task.problem->values);
  Spans::Span next = spans[first_span];
  for (int64_t i = first_span; i < last_span; ++i) {
    const Spans::Span span = next;
    if (i + 1 < last_span) next = spans[i + 1];
    write(task, span, next, scratch);
  }
}
