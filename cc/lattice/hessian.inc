// Writes a Hessian-vector product: the derivative of the gradient's softmax
// along the direction, minus that of its posteriors.
//
// target.inc compiles this file once per instruction set. It needs vector.inc,
// shuffle.inc, convert.inc, exp.inc and gradient.inc.

// Writes weight * softmax * (direction - dot(softmax, direction)).
template <class Real>
void WriteSoftmaxTangent(const Real* logits, const Real* direction,
                         int64_t classes, Real peak, Real sum, Real weight,
                         Real* output) {
  using V = Vec<Real>;
  constexpr int kWidth = kLanes<Real>;
  V means = {};
  for (int64_t c = 0; c < classes; c += kWidth) {
    const int count = std::min<int64_t>(kWidth, classes - c);
    const V share =
        WeightedExp<V>()(LoadFirst(logits + c, count, -kInfinity<Real>) - peak,
                         V{}) /
        sum;
    means = MulAdd(share, LoadFirst(direction + c, count, Real{0}), means);
    StoreFirst(share * weight, count, output + c);
  }
  const V mean = SumOfLanes(means);
  for (int64_t c = 0; c < classes; c += kWidth) {
    const int count = std::min<int64_t>(kWidth, classes - c);
    StoreFirst(LoadFirst(output + c, count, Real{0}) *
                   (LoadFirst(direction + c, count, Real{0}) - mean),
               count, output + c);
  }
}

template <class Real>
void WriteHessianProduct(const GradientTask& task, int64_t first_span,
                         int64_t last_span, Real* scratch) {
  const LossProblem& problem = *task.problem;
  const FramesView logits = problem.values;
  const FramesView direction = {logits, task.direction};
  const int64_t classes = logits.classes;
  const bool direct = logits.dtype == kDTypeOf<Real>;
  const Spans spans(logits);
  for (int64_t i = first_span; i < last_span; ++i) {
    const auto [row, begin, end] = spans[i];
    const int32_t* labels = problem.labels.row(row);
    const Real* peaks = PeaksOf<Real>(task, row);
    const Real* sums = peaks + logits.frames;
    const Real weight = task.weights[row];
    for (int64_t t = begin; t < end; ++t) {
      char* output = task.output + logits.offset(row, t);
      if (t >= problem.lengths[row] || sums[t] == 0) {
        std::memset(output, 0, logits.frame_bytes());
        continue;
      }
      Real* result = direct ? reinterpret_cast<Real*>(output) : scratch;
      if (task.with_softmax) {
        WriteSoftmaxTangent(ReadFrame(logits, logits.at(row, t),
                                      direct ? scratch : scratch + classes),
                            ReadFrame(logits, direction.at(row, t),
                                      direct ? scratch : scratch + 2 * classes),
                            classes, peaks[t], sums[t], weight, result);
      } else {
        std::fill_n(result, classes, 0 * sums[t]);  // 0, or NaN in a bad row.
      }
      const Real* tangents = PosteriorsAt<Real>(task, row, t);
      if (problem.slots_are_classes()) {
        for (int64_t c = 0; c < classes; ++c) result[c] -= tangents[c] * weight;
      } else {
        result[problem.blank] -= tangents[0] * weight;
        for (int32_t u = 0; u < problem.labels.length(row); ++u) {
          result[labels[u]] -= tangents[u + 1] * weight;
        }
      }
      if constexpr (sizeof(Real) == 4) {
        if (!direct) ConvertTo(logits.dtype, scratch, classes, output);
      }
    }
  }
}
