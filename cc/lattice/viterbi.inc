// Forced alignment of one row: the Viterbi search and its backtrace. The
// recurrence is alpha's (see row_sweeps.inc) in the log domain, with a maximum
// in place of each sum:
//
//   to_blank[u] = max(blank[u], label[u-1])
//   to_label[u] = max(label[u], can_skip[u] ? to_blank[u] : blank[u])
//   blank[u]    = to_blank[u] + logit(blank)
//   label[u]    = to_label[u] + logit(labels[u])
//
// Which side of each maximum won is a choice; see cc/core/alignment.h. Choices
// are kept for one block of tiles at a time, and the backtrace recomputes those
// of earlier blocks from checkpoints.
//
// Scores are sums of raw logits in float64. Such sums are almost exact, so the
// path is the best one however long it is, and equally good paths tie. Each
// vector of positions stays in registers while it crosses a whole tile.
//
// target.inc compiles this file once per instruction set. It needs vector.inc,
// shuffle.inc, row_frames.inc and row_emissions.inc.

template <class Real>
class RowAligner {
 public:
  RowAligner(const AlignTask& task, Arena* arena)
      : task_(task), problem_(*task.problem), row_(task.shape, arena) {
    block_tiles_ =
        DivideUp(ChoiceFrames(row_.shape.frames, row_.vectors * kWidth,
                              task.choice_bytes),
                 kWidth);
    blocks_ = DivideUp(row_.tiles, block_tiles_);
    choice_vectors_ = std::min(row_.vectors, block_tiles_ + 2);
    scratch_ = arena->Take<Real>(row_.ScratchFrames() * row_.shape.classes);
    table_ = arena->Take<RawValues>(row_.slots + 1);
    scores_ = arena->Take<Scores>(row_.vectors);
    checkpoints_ =
        arena->Take<Scores>(std::max<int64_t>(blocks_ - 1, 0) * row_.vectors);
    choices_ = arena->Take<uint32_t>(block_tiles_ * choice_vectors_ * kWidth);
  }

  // Returns the best path's log-probability. The outputs are written only if it
  // is finite.
  double Align() {
    const int64_t frames = row_.shape.frames;
    const int64_t count = row_.shape.labels;
    if (frames == 0) return count == 0 ? 0 : kNoScore;
    row_.MapLabels(problem_.labels.row(task_.row), problem_.blank, true);
    const bool fits = problem_.FramesNeeded(task_.row) <= frames;
    if (fits) {
      Search();
    } else {
      for (int64_t tile = 0; tile < row_.tiles; ++tile) ReadTile(tile);
    }
    const double normalizer = row_.LogNormalizer(kind() == InputKind::kLogits);
    if (std::isnan(normalizer)) return normalizer;
    if (!fits) return kNoScore;
    const double blank = ScoreAt(count, &Scores::blank);
    const double label = count ? ScoreAt(count - 1, &Scores::label) : kNoScore;
    const double best = std::max(blank, label);
    if (best == kNoScore) return best;
    TraceBack({static_cast<int32_t>(count - (label > blank)), label > blank});
    return kind() == InputKind::kLogits ? std::min(best - normalizer, 0.0)
                                        : best;
  }

 private:
  using V = Vec<Real>;
  static constexpr int kWidth = kLanes<Real>;
  // The float64 scores of one vector of positions take kParts vectors.
  static constexpr int kPartWidth = kLanes<double>;
  static constexpr int kParts = kWidth / kPartWidth;
  static constexpr double kNoScore = -kInfinity<double>;

  struct Scores {
    Doubles blank[kParts];
    Doubles label[kParts];
  };

  struct RawValues {
    V mantissa;  // RowEmissions::Read stores the inputs under this name.
  };

  InputKind kind() const { return problem_.options.input_kind; }

  double ScoreAt(int64_t position, Doubles (Scores::*states)[kParts]) const {
    return (scores_[position / kWidth].*
            states)[position % kWidth / kPartWidth][position % kPartWidth];
  }

  static CTC_INLINE Doubles LoadPart(const V* vector, int part) {
    Vec<Real, CTC_SIMD_BYTES / kParts> narrow;
    std::memcpy(&narrow,
                reinterpret_cast<const Real*>(vector) + part * kPartWidth,
                sizeof narrow);
#if CTC_SIMD_BYTES > 16
    // GCC would convert in halves.
    if constexpr (kParts > 1) return CTC_X86(cvtps_pd)(narrow);
#endif
    return __builtin_convertvector(narrow, Doubles);
  }

  void ReadTile(int64_t tile) {
    RowEmissions<Real>(problem_, task_.row, task_.row, kind(), row_, scratch_)
        .Read(tile, table_);
    const V peak = row_.peaks[tile];
    for (int64_t slot = 0, slots = row_.slots; slot < slots; ++slot) {
      V& values = table_[slot].mantissa;
      if (kind() == InputKind::kProbs) {
        for (int i = 0; i < kWidth; ++i) values[i] = std::log(values[i]);
      } else {
        values =
            values - peak >= Real(kMaskedBelow) ? values : Splat<V>(kNoScore);
      }
    }
    table_[row_.slots].mantissa = Splat<V>(kNoScore);
  }

  void Search() {
    for (int64_t v = 0; v < row_.vectors; ++v) {
      for (int part = 0; part < kParts; ++part) {
        scores_[v].blank[part] = scores_[v].label[part] =
            Splat<Doubles>(kNoScore);
      }
    }
    scores_[0].blank[0][0] = 0;
    for (int64_t block = 0; block + 1 < blocks_; ++block) {
      std::memcpy(checkpoints_ + block * row_.vectors, scores_,
                  row_.vectors * sizeof(Scores));
      CrossBlock<false>(block, 0, row_.vectors);
    }
    KeepChoices(blocks_ - 1, row_.shape.labels);
  }

  // Crosses a block and keeps its choices, but only for the positions that a
  // path can visit if it leaves the block at `position`.
  void KeepChoices(int64_t block, int64_t position) {
    const int64_t last = position / kWidth;
    first_vector_ = std::max<int64_t>(0, last + 1 - choice_vectors_);
    CrossBlock<true>(block, first_vector_, last + 1);
  }

  template <bool kKeep>
  void CrossBlock(int64_t block, int64_t begin, int64_t end) {
    const int64_t first = block * block_tiles_;
    for (int64_t tile = first;
         tile < std::min(row_.tiles, first + block_tiles_); ++tile) {
      ReadTile(tile);
      double blanks[kWidth];
      // For each frame, the label scores of the previous vector of positions.
      Doubles below[kWidth];
      for (int i = 0; i < kWidth; ++i) {
        blanks[i] = table_[row_.blank_slot].mantissa[i];
        below[i] = Splat<Doubles>(kNoScore);
      }
      for (int64_t v = std::max(begin, row_.BandBegin(tile));
           v < std::min(end, row_.BandEnd(tile)); ++v) {
        CrossTile<kKeep>(v, row_.FramesIn(tile), blanks, below,
                         kKeep ? ChoicesAt(tile - first, v) : nullptr);
      }
    }
  }

  // Returns vector `v`'s choices in a tile, one word per frame. Bit i is set if
  // the path stays on lane i's blank, and bit kWidth + i if it stays on its
  // label.
  uint32_t* ChoicesAt(int64_t tile_in_block, int64_t v) const {
    return choices_ +
           (tile_in_block * choice_vectors_ + v - first_vector_) * kWidth;
  }

  template <bool kKeep>
  CTC_INLINE void CrossTile(int64_t v, int frames, const double* blanks,
                            Doubles* below, uint32_t* choices) const {
    const int32_t* slots = row_.position_slots + v * kWidth;
    V emissions[kWidth];
    CTC_UNROLL
    for (int i = 0; i < kWidth; ++i) emissions[i] = table_[slots[i]].mantissa;
    Transpose(emissions);
    const V skips = row_.can_skip[v] < 0 ? Splat<V>(1) : V{};
    Doubles blank[kParts], label[kParts], can_skip[kParts];
    CTC_UNROLL
    for (int part = 0; part < kParts; ++part) {
      blank[part] = scores_[v].blank[part];
      label[part] = scores_[v].label[part];
      can_skip[part] = LoadPart(&skips, part);
    }
    for (int i = 0; i < frames; ++i) {
      Doubles previous = below[i];
      uint32_t stays = 0;
      CTC_UNROLL
      for (int part = 0; part < kParts; ++part) {
        const Doubles before = Slide<kPartWidth - 1>(previous, label[part]);
        const Doubles to_blank = Max(blank[part], before);
        const Doubles entering = can_skip[part] > 0 ? to_blank : blank[part];
        if constexpr (kKeep) {
          stays |= (LanesAtLeast(blank[part], before) |
                    LanesAtLeast(label[part], entering) << kWidth)
                   << part * kPartWidth;
        }
        previous = label[part];
        blank[part] = to_blank + blanks[i];
        label[part] =
            Max(label[part], entering) + LoadPart(&emissions[i], part);
      }
      below[i] = previous;
      if constexpr (kKeep) choices[i] = stays;
    }
    CTC_UNROLL
    for (int part = 0; part < kParts; ++part) {
      scores_[v].blank[part] = blank[part];
      scores_[v].label[part] = label[part];
    }
  }

  void TraceBack(PathCursor cursor) {
    const AlignmentOutputs& out = task_.outputs;
    const int32_t* labels = problem_.labels.row(task_.row);
    int32_t* path = out.path + task_.row * problem_.values.frames;
    int32_t* start = out.start + task_.row * out.width;
    int32_t* end = out.end + task_.row * out.width;
    for (int64_t block = blocks_; block-- > 0;) {
      if (block + 1 < blocks_) {
        std::memcpy(scores_, checkpoints_ + block * row_.vectors,
                    row_.vectors * sizeof(Scores));
        KeepChoices(block, cursor.position);
      }
      const int64_t first = block * block_tiles_ * kWidth;
      for (int64_t t =
               std::min(row_.shape.frames, first + block_tiles_ * kWidth);
           t-- > first;) {
        const int32_t u = cursor.position;
        path[t] = cursor.on_label ? labels[u] : problem_.blank;
        if (cursor.on_label) {
          if (start[u] < 0) end[u] = t + 1;
          start[u] = t;
        }
        const uint64_t frame = t - first;
        cursor.StepBack(labels, [&](uint32_t position, bool on_label) {
          return ChoicesAt(frame / kWidth, position / kWidth)[frame % kWidth] >>
                     (position % kWidth + on_label * kWidth) &
                 1;
        });
      }
    }
    Real* confidence =
        static_cast<Real*>(out.confidence) + task_.row * out.width;
    for (int64_t u = 0; u < row_.shape.labels; ++u) {
      double sum = 0;
      for (int64_t t = start[u]; t < end[u]; ++t)
        sum += Probability(t, labels[u]);
      confidence[u] = sum / (end[u] - start[u]);
    }
  }

  Real Probability(int64_t t, int32_t c) const {
    const FramesView& logits = problem_.values;
    const char* frame = logits.at(task_.row, t);
    const Real x = logits.dtype == kDTypeOf<Real>
                       ? reinterpret_cast<const Real*>(frame)[c]
                       : LoadScalar(frame, logits.dtype, c);
    if (kind() == InputKind::kProbs) return x;
    if (kind() == InputKind::kLogProbs) return std::exp(x);
    return std::exp(x - reinterpret_cast<const Real*>(row_.peaks)[t]) /
           reinterpret_cast<const Real*>(row_.sums)[t];
  }

  const AlignTask& task_;
  const LossProblem& problem_;
  RowFrames<Real> row_;
  int64_t block_tiles_;
  int64_t blocks_;
  int64_t choice_vectors_;
  // `choices_` covers `choice_vectors_` position vectors, from this one on.
  int64_t first_vector_ = 0;
  Real* scratch_;
  RawValues* table_;  // The current tile's inputs, by slot.
  Scores* scores_;
  // The scores on entering each block but the last.
  Scores* checkpoints_;
  uint32_t* choices_;  // [tiles of a block, choice vectors, frames of a tile]
};

template <class Real>
int64_t AlignWorkspaceBytes(const AlignTask& task) {
  Arena measure;
  RowAligner<Real>(task, &measure);
  return measure.used();
}

template <class Real>
double AlignRow(const AlignTask& task) {
  Arena arena(task.workspace);
  return RowAligner<Real>(task, &arena).Align();
}
