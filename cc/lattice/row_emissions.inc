// Reads a row's input one tile at a time. It fills the tile's table of
// emissions, which has a vector of frames for each slot, and records each
// frame's peak and sum. Lanes past the row's end repeat its last frame, so
// padding is never read.
//
// target.inc compiles this file once per instruction set. It needs vector.inc,
// shuffle.inc, convert.inc, scaled.inc, dual.inc, frame.inc and row_frames.inc.

template <class Real>
class RowEmissions {
 public:
  // `next_row` is the row that this thread will probably read next.
  RowEmissions(const LossProblem& problem, int64_t index, int64_t next_row,
               InputKind kind, const RowFrames<Real>& row, Real* scratch)
      : logits_(problem.values),
        kind_(kind),
        offsets_(logits_.OffsetsOf(index)),
        next_row_(next_row),
        row_(row),
        scratch_(scratch) {}

  // Read stores each slot's input values, unchanged, in the table's mantissas.
  // Fill goes on to turn them into probabilities, which it does not normalise.
  template <class Value>
  void Read(int64_t tile, Value* table) {
    if (kind_ == InputKind::kLogits) {
      ReadAs<InputKind::kLogits>(tile, table);
    } else if (kind_ == InputKind::kLogProbs) {
      ReadAs<InputKind::kLogProbs>(tile, table);
    } else {
      ReadAs<InputKind::kProbs>(tile, table);
    }
  }

  template <class Value>
  void Fill(int64_t tile, Value* table) {
    Read(tile, table);
    const V peak = row_.peaks[tile];
    const bool probs = kind_ == InputKind::kProbs;
    for (int64_t slot = 0, slots = row_.slots; slot < slots; ++slot) {
      const V value = table[slot].mantissa;
      const Scaled<V> emission =
          probs ? ScaledProbability(value) : ScaledExp(value, peak);
      table[slot].mantissa = emission.mantissa;
      table[slot].exponent = emission.exponent;
    }
    table[row_.slots] = Zero<Value>();
  }

  // Adds to a filled table the emissions' derivatives along `direction`, which
  // has the logits' layout and dtype.
  void AddTangents(int64_t tile, const void* direction,
                   Dual<Vec<Real>>* table) const {
    // A probability of 0 can have a nonzero tangent, but a tangent cannot share
    // kZeroExponent. Such a probability gets this tiny exponent instead.
    constexpr Real kTinyExponent = -600;
    const char* frames[kWidth];
    for (int i = 0; i < kWidth; ++i) {
      frames[i] =
          static_cast<const char*>(direction) +
          (FrameAt(tile * kWidth + i) - static_cast<const char*>(logits_.data));
    }
    for (int64_t slot = 0; slot < row_.slots; ++slot) {
      V step = {};
      for (int i = 0; i < kWidth; ++i) {
        SetLane(&step, i,
                LoadScalar(frames[i], logits_.dtype, row_.slot_classes[slot]));
      }
      Dual<V>& emission = table[slot];
      if (kind_ == InputKind::kProbs) {
        emission.exponent = emission.exponent > kZeroExponent
                                ? emission.exponent
                                : Splat<V>(kTinyExponent);
        emission.tangent = Scale(step, -emission.exponent);
      } else {
        emission.tangent = step * emission.mantissa;
      }
    }
  }

 private:
  using V = Vec<Real>;
  static constexpr int kWidth = kLanes<Real>;

  const char* FrameAt(int64_t frame) const {
    return static_cast<const char*>(logits_.data) +
           offsets_[std::min(frame, row_.shape.frames - 1)];
  }

  // A frame to prefetch. Past the row's end, it is one of the next row.
  const char* Upcoming(int64_t frame) const {
    const int64_t frames = row_.shape.frames;
    if (frame < frames) return FrameAt(frame);
    return logits_.at(next_row_, std::min(frame - frames, logits_.frames - 1));
  }

  template <InputKind kKind, class Value>
  void ReadAs(int64_t tile, Value* table) {
    if (logits_.classes <= kFewClasses) {
      ReadTransposed<kKind>(tile, table);
    } else {
      ReadByFrame<kKind>(tile, table);
    }
    if constexpr (kKind != InputKind::kLogits) row_.sums[tile] += 1;
    if constexpr (kKind == InputKind::kProbs) row_.peaks[tile] = V{};
  }

  template <InputKind kKind, class Value>
  void ReadTransposed(int64_t tile, Value* table) {
    const int classes = logits_.classes;
    const Real* frames[kWidth];
    for (int i = 0; i < kWidth; ++i) {
      const int64_t frame = tile * kWidth + i;
      frames[i] = ReadFrame(logits_, FrameAt(frame), scratch_ + i * classes);
    }
    V columns[kFewClasses];
    V peak = Splat<V>(-kInfinity<Real>);
    for (int c = 0; c < classes; c += kWidth) {
      V square[kWidth];
      if (classes >= kWidth) {
        // The last square overlaps the one before it.
        c = std::min(c, classes - kWidth);
        const Real* rows[kWidth];
        CTC_UNROLL
        for (int i = 0; i < kWidth; ++i) rows[i] = frames[i] + c;
        LoadTransposed(rows, square);
      } else {
        CTC_UNROLL
        for (int i = 0; i < kWidth; ++i)
          square[i] = LoadFirst(frames[i], classes, -kInfinity<Real>);
        Transpose(square);
      }
      V highest = Splat<V>(-kInfinity<Real>);
      CTC_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        columns[c + i] = square[i];
        highest = Max(square[i], highest);
      }
      peak = Max(highest, peak);
    }
    // Prefetches of the next tile are interleaved with the arithmetic, because
    // a burst of prefetches would stall.
    V sum = {};
    for (int i = 0, c = 0; i < kWidth; ++i) {
      PrefetchBytes(Upcoming((tile + 1) * kWidth + i), logits_.frame_bytes());
      for (; c < (i + 1) * classes / kWidth; ++c)
        sum = PlusTerm<kKind>(sum, columns[c], peak);
    }
    row_.peaks[tile] = peak;
    row_.sums[tile] = sum;
    for (int64_t slot = 0, slots = row_.slots; slot < slots; ++slot) {
      table[slot].mantissa = columns[row_.slot_classes[slot]];
    }
  }

  template <InputKind kKind, class Value>
  void ReadByFrame(int64_t tile, Value* table) {
    const int64_t classes = logits_.classes;
    const int64_t slots = row_.slots;
    const int32_t* slot_classes = row_.slot_classes;
    // Prefetching this many frames ahead covers the latency of memory.
    const int64_t lead = DivideUp(4096, logits_.frame_bytes());
    const Real* values = nullptr;
    Real peak = 0;
    Real sum = 0;
    for (int i = 0; i < kWidth; ++i) {
      const int64_t frame = tile * kWidth + i;
      if (frame < row_.shape.frames) {
        values = ReadFrame(logits_, FrameAt(frame), scratch_);
        const V peaks = FrameMax(values, classes);
        sum = FrameSum<kKind>(values, classes, peaks, Upcoming(frame + lead),
                              SizeOf(logits_.dtype));
        peak = peaks[0];
      }
      SetLane(&row_.peaks[tile], i, peak);
      SetLane(&row_.sums[tile], i, sum);
      for (int64_t slot = 0; slot < slots; ++slot) {
        SetLane(&table[slot].mantissa, i, values[slot_classes[slot]]);
      }
    }
  }

  // Stores a single lane. Assigning through a subscript may compile to a load
  // and a store of the whole vector.
  static CTC_INLINE void SetLane(V* vector, int lane, Real value) {
    std::memcpy(reinterpret_cast<Real*>(vector) + lane, &value, sizeof(value));
  }

  const FramesView logits_;
  const InputKind kind_;
  const RowOffsets offsets_;
  const int64_t next_row_;
  const RowFrames<Real>& row_;
  Real* const scratch_;
};
