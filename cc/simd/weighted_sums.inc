// The arithmetic of CTC's prefix scores, with a class in each lane.
//
// target.inc compiles this file once per instruction set. It needs vector.inc
// and exp.inc.

void Exponentials(const double* values, int64_t count, double peak,
                  double* odds) {
  constexpr int kWidth = kLanes<double>;
  for (int64_t i = 0; i < count; i += kWidth) {
    const int rest = std::min<int64_t>(kWidth, count - i);
    const Doubles x = LoadFirst(values + i, rest, peak);
    StoreFirst(WeightedExp<Doubles>()(x - peak, Doubles{}), rest, odds + i);
  }
}

// The sums stay in the cache, and four frames are added to them at a time.
void SumAllClasses(const WeightedSums& task) {
  constexpr int kWidth = kLanes<double>, kFrames = 4;
  std::fill_n(task.sums, task.classes, 0.0);
  for (int64_t t = 0; t < task.frames; t += kFrames) {
    const double* rows[kFrames];
    Doubles weights[kFrames];
    for (int i = 0; i < kFrames; ++i) {
      const bool is_real = t + i < task.frames;
      rows[i] = task.odds + (t + is_real * i) * task.classes;
      weights[i] = Splat<Doubles>(is_real ? task.weights[t + i] : 0);
    }
    int64_t c = 0;
    for (; c + kWidth <= task.classes; c += kWidth) {
      Doubles sum = Load(task.sums + c);
      CTC_UNROLL
      for (int i = 0; i < kFrames; ++i)
        sum = MulAdd(weights[i], Load(rows[i] + c), sum);
      Store(sum, task.sums + c);
    }
    const int rest = task.classes - c;
    Doubles sum = LoadFirst(task.sums + c, rest, 0.0);
    for (int i = 0; i < kFrames; ++i)
      sum = MulAdd(weights[i], LoadFirst(rows[i] + c, rest, 0.0), sum);
    StoreFirst(sum, rest, task.sums + c);
  }
}

void SumOverFrames(const WeightedSums& task) {
  if (!task.candidates) return SumAllClasses(task);
  constexpr int kWidth = kLanes<double>;
  for (int64_t first = 0; first < task.count; first += kWidth) {
    const int rest = std::min<int64_t>(kWidth, task.count - first);
    int32_t classes[kWidth] = {};
    std::copy_n(task.candidates + first, rest, classes);
    Doubles sum = {};
    for (int64_t t = 0; t < task.frames; ++t) {
      Doubles odds = {};
      CTC_UNROLL
      for (int i = 0; i < kWidth; ++i)
        odds[i] = task.odds[t * task.classes + classes[i]];
      sum = MulAdd(Splat<Doubles>(task.weights[t]), odds, sum);
    }
    StoreFirst(sum, rest, task.sums + first);
  }
}
