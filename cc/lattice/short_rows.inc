// Solves several short rows at once, with a row in each lane. IsShort in
// kernels.h says which rows these are. A row of a dozen labels would leave most
// of row_sweeps.inc's lanes empty, and would pay its cost for each row and tile
// over very little work.
//
// The recurrences are those of row_sweeps.inc, but on plain float64 numbers.
// That is exact because a short row has fewer than 2^104 paths, and no emission
// is above 1. So beta is below 2^104 in each of the row's 2^12 states, and all
// that underflows in alpha is less than 2^(-1022 + 104 + 12) of probability.
// That is negligible beside a likelihood of at least kLeastLikelihood. A row
// with a smaller one is left to row_solver.inc, as is one with bad values, or
// with an emission that float32 cannot hold.
//
// No operation mixes lanes of different rows, and a row that is shorter than
// its group is padded with frames and labels that change none of its states. So
// a row's bits do not depend on the rows beside it.
//
// target.inc compiles this file once per instruction set. It needs vector.inc,
// shuffle.inc, convert.inc, scaled.inc and frame.inc.

// The arrays of a group. Slot 0 is the blank, and slot u + 1 is label u.
struct ShortRowArrays {
  static constexpr int kWidth = kLanes<float>;

  ShortRowArrays(const RowShape& largest, Arena* arena)
      : frames(largest.frames),
        slots(largest.labels + 1),
        converted(arena->Take<float>(kWidth * largest.classes)),
        peaks(arena->Take<Floats>(frames)),
        sums(arena->Take<Floats>(frames)),
        table(arena->Take<Floats>(frames * slots)),
        alpha(arena->Take<Doubles>((frames + 1) * 2 * slots)) {}

  int frames, slots;
  float* converted;  // A frame of each row, if the logits are not float32.
  Floats* peaks;     // This and `sums` are as in SavedState::normalizers.
  Floats* sums;
  // [frames, slots]. It holds each slot's input, then its emission, and at last
  // its posterior.
  Floats* table;
  // [frames + 1, slots, 2], for half of the rows: each position's blank and
  // label, before the first frame and after each frame.
  Doubles* alpha;
};

int64_t ShortRowsWorkspaceBytes(const RowShape& largest) {
  Arena measure;
  ShortRowArrays(largest, &measure);
  return measure.used();
}

template <InputKind kKind>
class ShortRows : ShortRowArrays {
 public:
  ShortRows(const ShortRowsTask& task, const RowShape& largest, Arena arena)
      : ShortRowArrays(largest, &arena),
        task_(task),
        problem_(*task.problem),
        logits_(problem_.values) {
    for (int lane = 0; lane < kWidth; ++lane) {
      const bool has_row = lane < task.count;
      const int32_t* labels = has_row ? LabelsOf(lane) : nullptr;
      if (has_row) offsets_[lane] = logits_.OffsetsOf(task.rows[lane]);
      frame_counts_[lane] = has_row ? problem_.lengths[task.rows[lane]] : 0;
      const int count = has_row ? problem_.labels.length(task.rows[lane]) : 0;
      label_counts_[lane] = count;
      for (int u = 0; u < slots; ++u) {
        slot_classes_[lane][u] =
            u > 0 && u <= count ? labels[u - 1] : problem_.blank;
        can_skip_[u][lane] = u > 0 && u < count && labels[u] != labels[u - 1];
      }
    }
  }

  void Solve() {
    for (int t = 0; t < frames; ++t) ReadFrames(t);
    const Signed<Floats> underflows = ToEmissions();
    for (int first = 0; first < task_.count; first += kHalf) {
      const Doubles likelihoods = SweepAlpha(first);
      const auto is_exact = likelihoods >= kLeastLikelihood;
      if (task_.saving != Saving::kNothing)
        SweepBeta(first, is_exact ? 1 / likelihoods : Doubles{});
      const auto [product, peak_sum] = Normalizers(first);
      for (int i = 0; i < kHalf && first + i < task_.count; ++i) {
        const double loss =
            std::log(product[i]) - peak_sum[i] - std::log(likelihoods[i]);
        if (!is_exact[i] || underflows[first + i] || std::isnan(loss)) continue;
        task_.losses[first + i] = IsNeverNegative(kKind, problem_.options)
                                      ? std::max(0.0, loss)
                                      : loss;
      }
    }
    if (task_.saving != Saving::kNothing) Save();
  }

 private:
  // A vector of float64 holds this many of the rows.
  static constexpr int kHalf = kLanes<double>;
  static constexpr double kLeastLikelihood = 0x1p-700;
  // The frames of a time-major row lie too far apart for the CPU to foresee.
  static constexpr int kPrefetchedFrames = 2;

  using HalfFloats = Vec<float, CTC_SIMD_BYTES / 2>;

  const int32_t* LabelsOf(int lane) const {
    return problem_.labels.row(task_.rows[lane]);
  }

  static CTC_INLINE float& LaneOf(Floats* vector, int lane) {
    return reinterpret_cast<float*>(vector)[lane];
  }

  static CTC_INLINE Doubles HalfOf(const Floats* vector, int first) {
    HalfFloats half;
    std::memcpy(&half, reinterpret_cast<const float*>(vector) + first,
                sizeof(half));
#if CTC_SIMD_BYTES >= 32
    return CTC_X86(cvtps_pd)(half);  // GCC would convert it in two pieces.
#else
    return __builtin_convertvector(half, Doubles);
#endif
  }

  static CTC_INLINE void SetHalf(Floats* vector, int first, Doubles values) {
    const HalfFloats half = __builtin_convertvector(values, HalfFloats);
    std::memcpy(&LaneOf(vector, first), &half, sizeof(half));
  }

  // Past a row's end, this is its last frame, so padding is never read.
  CTC_INLINE const char* FrameAt(int lane, int t) const {
    return static_cast<const char*>(logits_.data) +
           offsets_[lane][std::min(t, frame_counts_[lane] - 1)];
  }

  // Finds the peak, the sum and the slots' inputs in frame t of each row.
  void ReadFrames(int t) {
    const int classes = logits_.classes, count = task_.count;
    const int whole = classes / kWidth * kWidth, slot_count = slots;
    const int value_bytes = SizeOf(logits_.dtype);
    const float* values[kWidth];
    Floats tails[kWidth], partial[kWidth];
    for (int lane = count; lane < kWidth; ++lane) partial[lane] = Floats{};
    for (int lane = 0; lane < count; ++lane) {
      const float* frame = values[lane] =
          ReadFrame(logits_, FrameAt(lane, t), converted + lane * classes);
      Floats peak = tails[lane] =
          LoadFirst(frame + whole, classes - whole, -kInfinity<float>);
      Floats other = peak;
      int c = 0;
      for (; c + kWidth < whole; c += 2 * kWidth) {
        peak = Max(Load(frame + c), peak);
        other = Max(Load(frame + c + kWidth), other);
      }
      if (c < whole) peak = Max(Load(frame + c), peak);
      partial[lane] = Max(peak, other);
    }
    peaks[t] = ReduceEach<Largest>(partial);
    for (int lane = 0; lane < count; ++lane) {
      const char* upcoming = FrameAt(lane, t + kPrefetchedFrames);
      const float* frame = values[lane];
      const Floats peak = Splat<Floats>(LaneOf(peaks + t, lane));
      Floats sum = {};
      for (int c = 0; c < whole; c += kWidth) {
        Prefetch(upcoming + c * value_bytes);
        sum = PlusTerm<kKind>(sum, Load(frame + c), peak);
      }
      Prefetch(upcoming + (classes - 1) * value_bytes);
      if (whole < classes) sum = PlusTerm<kKind>(sum, tails[lane], peak);
      partial[lane] = sum;
    }
    for (int lane = 0; lane < count; ++lane) {
      const float* frame = values[lane];
      float* inputs = &LaneOf(table + t * slot_count, lane);
      const int32_t* slot_classes = slot_classes_[lane];
      CTC_PRAGMA(GCC unroll 4)
      for (int slot = 0; slot < slot_count; ++slot)
        inputs[slot * kWidth] = frame[slot_classes[slot]];
    }
    sums[t] = ReduceEach<Total>(partial) + float{kKind != InputKind::kLogits};
  }

  // Turns the table's inputs into emissions. A frame past a row's end becomes a
  // certain blank. Returns the lanes with an emission that is too small.
  Signed<Floats> ToEmissions() {
    const Floats one = Splat<Floats>(1);
    const Floats least = Splat<Floats>(2 - Format<float>::kBias);
    const int slot_count = slots;
    Signed<Floats> underflows = {};
    for (int t = 0; t < frames; ++t) {
      const auto is_real = t < frame_counts_;
      const auto last_slots = label_counts_ | ~is_real;
      const Floats peak = peaks[t];
      Floats* emissions = table + t * slots;
      CTC_PRAGMA(GCC unroll 2)
      for (int slot = 0; slot < slot_count; ++slot) {
        const auto is_used = slot <= last_slots;
        const Scaled<Floats> emission = ScaledExp(emissions[slot], peak);
        const Floats exponent =
            is_used ? emission.exponent : Splat<Floats>(kZeroExponent);
        underflows |= (exponent < least) & (exponent > float{kZeroExponent});
        emissions[slot] = Scale(emission.mantissa, exponent);
      }
      emissions[0] = is_real ? emissions[0] : one;
    }
    return underflows;
  }

  // This is no std::pair, since the standard templates are compiled without
  // this instruction set and cannot take its vectors.
  struct RowNormalizers {
    Doubles product;   // Of the frames' sums.
    Doubles peak_sum;  // Of the peaks that the loss must not leave out.
  };

  // Returns those of the rows from `first` on.
  RowNormalizers Normalizers(int first) {
    const Floats counts = __builtin_convertvector(frame_counts_, Floats);
    const Doubles ends = HalfOf(&counts, first), one = Splat<Doubles>(1);
    Doubles product = one, peak_sum = {};
    for (int t = 0; t < frames; ++t) {
      const auto is_real = double(t) < ends;
      product *= is_real ? HalfOf(sums + t, first) : one;
      if (kKind == InputKind::kLogProbs)
        peak_sum += is_real ? HalfOf(peaks + t, first) : Doubles{};
    }
    return {product, peak_sum};
  }

  // Returns the likelihoods of the rows from `first` on.
  Doubles SweepAlpha(int first) {
    const int labels = slots - 1, stride = 2 * slots;
    Doubles* before = alpha;
    std::memset(before, 0, stride * sizeof(Doubles));
    before[0] = Splat<Doubles>(1);
    for (int t = 0; t < frames; ++t, before += stride) {
      Doubles* after = before + stride;
      const Floats* emissions = table + t * (labels + 1);
      const Doubles blank_emission = HalfOf(emissions, first);
      Doubles below = {};
      for (int u = 0; u < labels; ++u) {
        const Doubles blank = before[2 * u], label = before[2 * u + 1];
        const Doubles to_label =
            MulAdd(Load(can_skip_[u] + first), below, blank + label);
        after[2 * u] = (blank + below) * blank_emission;
        after[2 * u + 1] = to_label * HalfOf(emissions + u + 1, first);
        below = label;
      }
      after[2 * labels] = (before[2 * labels] + below) * blank_emission;
    }
    Doubles likelihoods = {};
    for (int i = 0; i < kHalf; ++i) {
      const int end = 2 * label_counts_[first + i];
      likelihoods[i] = before[end][i] + (end > 0 ? before[end - 1][i] : 0);
    }
    return likelihoods;
  }

  // Replaces the rows' emissions by posteriors. Beta starts at `scale`, the
  // likelihood's reciprocal, so that its product with alpha needs no division.
  void SweepBeta(int first, Doubles scale) {
    const int labels = slots - 1, stride = 2 * slots;
    Doubles beta[2 * (kShortRowLabels + 1)];
    std::memset(beta, 0, stride * sizeof(Doubles));
    for (int i = 0; i < kHalf; ++i)
      beta[2 * label_counts_[first + i]][i] = scale[i];
    for (int t = frames; t-- > 0;) {
      const Doubles* after = alpha + (t + 1) * stride;
      Floats* emissions = table + t * (labels + 1);
      const Doubles blank_emission = HalfOf(emissions, first);
      Doubles onward = beta[2 * labels];
      Doubles blanks = after[2 * labels] * onward;
      beta[2 * labels] = onward * blank_emission;
      for (int u = labels; u-- > 0;) {
        const Doubles blank = beta[2 * u], label = beta[2 * u + 1];
        const Doubles from_blank = blank + label, from_label = label + onward;
        onward = MulAdd(Load(can_skip_[u] + first), label, blank);
        beta[2 * u] = from_blank * blank_emission;
        beta[2 * u + 1] = from_label * HalfOf(emissions + u + 1, first);
        blanks = MulAdd(after[2 * u], from_blank, blanks);
        SetHalf(emissions + u + 1, first, after[2 * u + 1] * from_label);
      }
      SetHalf(emissions, first, blanks);
    }
  }

  // Moves the posteriors of a class that recurs into its first slot.
  void JoinRepeats(int lane) {
    const int32_t* classes = slot_classes_[lane];
    uint64_t seen[kShortRowClasses / 64] = {};
    for (int slot = 1; slot <= label_counts_[lane]; ++slot) {
      const uint64_t bit = uint64_t{1} << classes[slot] % 64;
      uint64_t& word = seen[classes[slot] / 64];
      if (!(std::exchange(word, word | bit) & bit)) continue;
      const int first =
          std::find(classes, classes + slot, classes[slot]) - classes;
      for (Floats* frame = table; frame < table + frames * slots;
           frame += slots)
        LaneOf(frame + first, lane) +=
            std::exchange(LaneOf(frame + slot, lane), 0);
    }
  }

  // Writes the rows' SavedState. That of an unsolved row is written again
  // later.
  void Save() {
    const int64_t all_frames = logits_.frames, stride = problem_.slots;
    float* posteriors[kWidth];
    for (int lane = 0; lane < task_.count; ++lane) {
      JoinRepeats(lane);
      posteriors[lane] = static_cast<float*>(task_.saved.posteriors) +
                         task_.rows[lane] * all_frames * stride;
    }
    problem_.slots_are_classes() ? SaveByClass(posteriors)
                                 : SaveByLabel(posteriors);
    for (int lane = 0; lane < task_.count; ++lane) {
      const int64_t end = frame_counts_[lane];
      float* normalizers = static_cast<float*>(task_.saved.normalizers) +
                           task_.rows[lane] * 2 * all_frames;
      for (int t = 0; t < end; ++t) {
        normalizers[t] = LaneOf(peaks + t, lane);
        normalizers[all_frames + t] = LaneOf(sums + t, lane);
      }
      std::fill(normalizers + end, normalizers + all_frames, 0);
      std::fill(normalizers + all_frames + end, normalizers + 2 * all_frames,
                0);
      std::fill(posteriors[lane] + end * stride,
                posteriors[lane] + all_frames * stride, 0);
    }
  }

  void SaveByClass(float* const* posteriors) {
    const int64_t classes = logits_.classes;
    for (int lane = 0; lane < task_.count; ++lane) {
      float* frame = posteriors[lane];
      std::fill_n(frame, frame_counts_[lane] * classes, 0);
      for (int t = 0; t < frame_counts_[lane]; ++t, frame += classes) {
        for (int slot = label_counts_[lane]; slot >= 0; --slot)
          frame[slot_classes_[lane][slot]] =
              LaneOf(table + t * slots + slot, lane);
      }
    }
  }

  // A whole vector is faster to store than a part of one. What spills into the
  // next frame is overwritten, since the frames go in order.
  void SaveByLabel(float* const* posteriors) {
    const int64_t stride = problem_.slots, size = logits_.frames * stride;
    const int count = task_.count, slot_count = slots;
    for (int t = 0; t < frames; ++t) {
      const Floats* frame = table + t * slot_count;
      for (int64_t slot = 0; slot < stride; slot += kWidth) {
        Floats square[kWidth];
        CTC_UNROLL
        for (int i = 0; i < kWidth; ++i)
          square[i] = slot + i < slot_count ? frame[slot + i] : Floats{};
        Transpose(square);
        const int64_t at = t * stride + slot;
        CTC_UNROLL
        for (int lane = 0; lane < kWidth; ++lane) {
          if (lane >= count) break;
          at + kWidth <= size
              ? Store(square[lane], posteriors[lane] + at)
              : StoreFirst(square[lane], size - at, posteriors[lane] + at);
        }
      }
    }
  }

  const ShortRowsTask& task_;
  const LossProblem& problem_;
  const FramesView logits_;
  Signed<Floats> frame_counts_ = {}, label_counts_ = {};
  RowOffsets offsets_[kWidth];
  int32_t slot_classes_[kWidth][kShortRowLabels + 1];
  // 1 where label u may follow label u - 1 directly, and otherwise 0.
  double can_skip_[kShortRowLabels + 1][kWidth];
};

void SolveShortRows(const ShortRowsTask& task) {
  RowShape largest = RowShape::Of(*task.problem, task.rows[0]);
  for (int lane = 1; lane < task.count; ++lane)
    largest.Cover(RowShape::Of(*task.problem, task.rows[lane]));
  const Arena arena(task.workspace);
  task.problem->options.input_kind == InputKind::kLogProbs
      ? ShortRows<InputKind::kLogProbs>(task, largest, arena).Solve()
      : ShortRows<InputKind::kLogits>(task, largest, arena).Solve();
}
