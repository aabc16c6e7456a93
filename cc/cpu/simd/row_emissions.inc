// Fills a row's table of emissions, and each frame's peak and sum, by tiles.
// Lanes past the row's end repeat its last frame, so padding is never read.

template <class Real>
class RowEmissions {
 public:
  RowEmissions(const RowTask& task, const Row<Real>& row, Real* scratch)
      : logits_(task.problem->values),
        kind_(task.problem->options.input_kind),
        first_frame_(logits_.at(task.row, 0)),
        stride_(logits_.frame_stride()),
        row_(row),
        scratch_(scratch) {}

  void Fill(int64_t first_tile, int64_t last_tile) {
    for (int64_t tile = first_tile; tile < last_tile; ++tile) {
      if (kind_ == InputKind::kLogits) {
        FillTile<InputKind::kLogits>(tile);
      } else if (kind_ == InputKind::kLogProbs) {
        FillTile<InputKind::kLogProbs>(tile);
      } else {
        FillTile<InputKind::kProbs>(tile);
      }
    }
  }

 private:
  using V = Vec<Real>;
  static constexpr int kWidth = kLanes<Real>;

  const char* FrameAt(int64_t frame) const {
    return first_frame_ + std::min(frame, row_.shape.frames - 1) * stride_;
  }

  template <InputKind kKind>
  void FillTile(int64_t tile) {
    if (logits_.classes <= kFewClasses) {
      ReadTransposed<kKind>(tile);
    } else {
      ReadByFrame<kKind>(tile);
    }
    V& peak = row_.peaks[tile];
    if constexpr (kKind != InputKind::kLogits) row_.sums[tile] += 1;
    if constexpr (kKind == InputKind::kProbs) peak = V{};
    const V offset = peak;
    Scaled<V>* table = row_.TableOf(tile);
    for (int64_t slot = 0, slots = row_.slots; slot < slots; ++slot) {
      const V value = table[slot].mantissa;
      table[slot] = kKind == InputKind::kProbs ? ScaledProbability(value)
                                               : ScaledExp(value, offset);
    }
    table[row_.slots] = Zero<V>();
  }

  // Both readers leave each slot's raw values in the table's mantissas.
  template <InputKind kKind>
  void ReadTransposed(int64_t tile) {
    const int classes = logits_.classes;
    const Real* frames[kWidth];
    for (int i = 0; i < kWidth; ++i) {
      const int64_t frame = tile * kWidth + i;
      frames[i] = ReadFrame(logits_, FrameAt(frame), scratch_ + i * classes);
    }
    V columns[kFewClasses];
    V peak = Splat<V>(-kInfinity<Real>);
    for (int c = 0; c < classes; c += kWidth) {
      const int count = std::min(kWidth, classes - c);
      V square[kWidth];
      CTC_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        square[i] = LoadFirst(frames[i] + c, count, -kInfinity<Real>);
      }
      Transpose(square);
      CTC_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        columns[c + i] = square[i];
        peak = Max(square[i], peak);
      }
    }
    for (int i = kWidth; i < 2 * kWidth; ++i) {
      PrefetchBytes(FrameAt(tile * kWidth + i), logits_.frame_bytes());
    }
    V sum = {};
    for (int c = 0; c < classes; ++c) sum += SumTerm<kKind>(columns[c], peak);
    row_.peaks[tile] = peak;
    row_.sums[tile] = sum;
    Scaled<V>* table = row_.TableOf(tile);
    for (int64_t slot = 0, slots = row_.slots; slot < slots; ++slot) {
      table[slot].mantissa = columns[row_.slot_classes[slot]];
    }
  }

  template <InputKind kKind>
  void ReadByFrame(int64_t tile) {
    const int64_t classes = logits_.classes;
    const int64_t slots = row_.slots;
    const int32_t* slot_classes = row_.slot_classes;
    // Far enough ahead to cover the latency of memory.
    const int64_t lead = DivideUp(4096, logits_.frame_bytes());
    Scaled<V>* table = row_.TableOf(tile);
    const Real* values = nullptr;
    Real peak = 0;
    Real sum = 0;
    for (int i = 0; i < kWidth; ++i) {
      const int64_t frame = tile * kWidth + i;
      if (frame < row_.shape.frames) {
        values = ReadFrame(logits_, FrameAt(frame), scratch_);
        const V peaks = FrameMax(values, classes);
        sum = FrameSum<kKind>(values, classes, peaks, FrameAt(frame + lead),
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

  // A plain store, where a subscript may load and store the whole vector.
  static CTC_INLINE void SetLane(V* vector, int lane, Real value) {
    std::memcpy(reinterpret_cast<Real*>(vector) + lane, &value, sizeof(value));
  }

  const FramesView logits_;
  const InputKind kind_;
  const char* const first_frame_;
  const int64_t stride_;
  const Row<Real>& row_;
  Real* const scratch_;
};
