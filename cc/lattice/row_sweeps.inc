// The forward (alpha) and backward (beta) recurrences of Graves et al. (2006),
// and the posteriors that they give. Equation numbers refer to that paper.
// row_frames.inc defines positions, tiles and bands, and row_layout.inc blocks.
//
// Let blank[u] and label[u] be the values of position u's two states, and y(c)
// the frame's emission for class c. Alpha advances by one frame as follows:
//
//   to_blank[u] = blank[u] + label[u-1]
//   to_label[u] = label[u] + (can_skip[u] ? to_blank[u] : blank[u])
//   blank[u]    = to_blank[u] * y(blank)
//   label[u]    = to_label[u] * y(labels[u])
//
// Beta goes back by one frame as follows:
//
//   from_blank[u] = blank[u] + label[u]
//   from_label[u] = label[u] + (can_skip[u+1] ? from_blank[u+1] : blank[u+1])
//   blank[u]      = from_blank[u] * y(blank)
//   label[u]      = from_label[u] * y(labels[u])
//
// can_skip[u] is false where label u repeats label u-1, so that a blank must
// separate them. Without merge_repeated it is always true, and to_label and
// from_label lose their label[u] term. A delay penalty multiplies each
// transition that enters a label by DelayFactor.
//
// The likelihood is alpha's blank[L] + label[L-1] after the last frame. A
// state's posterior is its `to_` value times its beta, over the likelihood.
//
// A frame multiplies a mantissa by less than 8, so normalising once per tile
// keeps even the product of alpha and beta in range.
//
// For a gradient, beta is pruned. After each tile it drops the outer vectors of
// its band in which every state's posterior is below a bound. That removes just
// the paths through those states. A tile adds one vector to the band, so at
// most tiles + vectors are ever dropped, and the bound is set so that their
// paths hold less than 2^-(d + 8) of the likelihood, for a mantissa of d bits.
// No posterior changes by more than that. Alpha is then needed only where beta
// can be nonzero, which on real speech is a few percent of the lattice.
//
// target.inc compiles this file once per instruction set. It needs vector.inc,
// shuffle.inc, scaled.inc, dual.inc, frame.inc and row_layout.inc.

template <class Real, template <class> class Number>
class RowSweeps {
 public:
  using V = Vec<Real>;
  using Value = Number<V>;

  RowSweeps(const RowTask& task, const Row<Real, Number>& row, int worker)
      : task_(task),
        row_(row),
        scratch_(row.ScratchOf(worker)),
        merge_repeated_(task.problem->options.merge_repeated),
        live_{0, row.vectors} {}

  // The posteriors op and second derivatives keep even the smallest posteriors,
  // and a derivative by a probability can be large where its posterior is not.
  static bool Prunes(const RowTask& task) {
    return !kIsDual<Value> && task.saving == Saving::kForGradient &&
           task.kind != InputKind::kProbs;
  }

  States<Value>* alpha() const { return scratch_.alpha; }
  States<Value>* beta() const { return scratch_.beta; }

  // Before the first frame all paths are at the first blank, and after the last
  // frame at the closing one.
  void StartAlpha() const { StartAt(0, alpha()); }
  void StartBeta() {
    StartAt(row_.shape.labels, beta());
    if (Prunes(task_)) live_.begin = row_.vectors - 1;
  }

  // Advances alpha across a block. It works on one strip of the band at a time,
  // so that a tile's values stay in the L1 cache.
  void Forward(int64_t block) const {
    for (int64_t tile = row_.FirstTile(block); tile < row_.FirstTile(block + 1);
         ++tile) {
      const Band band = BandOf(tile);
      const int64_t width =
          DivideUp(band.size(), DivideUp(band.size(), kStripVectors));
      Value edges[kWidth];
      for (Value& edge : edges) Assign(&edge, Zero<Value>());
      for (int64_t v = band.begin; v < band.end; v += width) {
        const Band strip = {v, std::min(v + width, band.end)};
        ForwardTile<false>(tile, strip, {-v, width}, edges);
      }
    }
  }

  // The vectors of a block's checkpoint that ForwardAndKeep will read.
  Band NeededOf(int64_t block) const {
    const int64_t tiles = row_.FirstTile(block + 1) - row_.FirstTile(block);
    return {std::max<int64_t>(live_.begin - tiles - 1, 0), live_.end};
  }

  // Advances alpha across a block wherever beta can reach, going back from its
  // present band. It keeps every frame's values for a call to Posteriors.
  void ForwardAndKeep(int64_t block) {
    const int64_t first = row_.FirstTile(block),
                  end = row_.FirstTile(block + 1);
    kept_ = NeededOf(block);
    for (int64_t tile = first; tile < end; ++tile) {
      const Band band = BandOf(tile, {live_.begin - (end - tile), live_.end});
      // Paths that enter the band from below after the first frame cannot catch
      // up with beta.
      Value edges[kWidth];
      for (Value& edge : edges) Assign(&edge, Zero<Value>());
      if (band.begin > row_.BandBegin(tile))
        Assign(&edges[0], Copy(alpha()[band.begin - 1].label));
      ForwardTile<true>(tile, band, KeptCells(tile - first), edges);
    }
  }

  // Moves beta back across a block.
  void Backward(int64_t block) const {
    for (int64_t tile = row_.FirstTile(block + 1);
         tile-- > row_.FirstTile(block);) {
      const Cells cells = {0, row_.vectors};
      SpreadEmissions(tile, BandOf(tile), cells);
      BackwardTile<Product::kNone>(tile, BandOf(tile), cells, Zero<Value>(),
                                   nullptr);
    }
  }

  // Moves beta back across the block that was just kept, and saves the block's
  // posteriors.
  void Posteriors(int64_t block, const Value& likelihood) {
    const bool derivative =
        task_.saving == Saving::kForGradient && task_.kind == InputKind::kProbs;
    const int64_t first = row_.FirstTile(block);
    for (int64_t tile = row_.FirstTile(block + 1); tile-- > first;) {
      const Band band = BandOf(tile, {live_.begin - 1, live_.end});
      const Cells cells = KeptCells(tile - first);
      PrefetchSaved(tile);
      V blanks[kWidth];
      for (int i = row_.FramesIn(tile); i < kWidth; ++i) blanks[i] = V{};
      if (derivative) {
        BackwardTile<Product::kDerivative>(tile, band, cells, likelihood,
                                           blanks);
      } else {
        BackwardTile<Product::kPosterior>(tile, band, cells, likelihood,
                                          blanks);
      }
      if (Prunes(task_)) Prune(band, cells, likelihood);
      const V total = SumBySlot(band, cells, blanks);
      if constexpr (kIsDual<Value>) {
        Save(tile, 1 / likelihood.mantissa);
      } else if (derivative) {
        FinishDerivatives(tile, likelihood.mantissa);
        Save(tile, Splat<V>(1));
      } else {
        // Each frame's total equals the likelihood, apart from rounding.
        // Dividing by the total cancels the rounding error that the sweeps have
        // built up.
        Save(tile, 1 / total);
      }
    }
  }

  // Returns the likelihood (equation 8) in every lane. Alpha must have crossed
  // the last block.
  Value Likelihood() const {
    const int64_t end = row_.shape.labels;
    Value sum = SplatLane(alpha()[end / kWidth].blank, end % kWidth);
    if (end > 0) {
      const int64_t last = end - 1;
      sum = Plus(sum, SplatLane(alpha()[last / kWidth].label, last % kWidth));
    }
    return Normalized(sum);
  }

 private:
  static constexpr int kWidth = kLanes<Real>;

  // Which product of alpha and beta the backward sweep computes. kPosterior
  // includes the frame's emission once. kDerivative leaves the emission out,
  // which gives the derivative with respect to it, even where it is 0.
  enum class Product { kNone, kPosterior, kDerivative };

  static constexpr int64_t kStripVectors =
      (20 << 10) / ((kWidth + 2) * sizeof(Value));

  // Where the scratch has a tile's values: those of frame i and vector v are at
  // first + i * stride + v.
  struct Cells {
    int64_t first, stride;
  };

  Cells KeptCells(int64_t tile_in_block) const {
    return {tile_in_block * kWidth * kept_.size() - kept_.begin, kept_.size()};
  }

  Band BandOf(int64_t tile, Band within = {0, INT64_MAX}) const {
    return {std::max(row_.BandBegin(tile), within.begin),
            std::min(row_.BandEnd(tile), within.end)};
  }

  // Narrows beta's band, going by the posteriors of the tile's first frame.
  void Prune(Band band, Cells cells, const Value& likelihood) {
    const V bound = Splat<V>(std::numeric_limits<Real>::epsilon() / 512 /
                             (2 * kWidth * (row_.tiles + row_.vectors)));
    const auto drop = [&](int64_t v) {
      const States<Value>& arrival = scratch_.arrivals[cells.first + v];
      States<Value>& state = beta()[v];
      const Value blank = Times(arrival.blank, state.blank);
      const Value label = Times(arrival.label, state.label);
      const V largest =
          Max(Scale(blank.mantissa, blank.exponent - likelihood.exponent),
              Scale(label.mantissa, label.exponent - likelihood.exponent));
      if (LanesAtLeast(largest, bound)) return false;
      Assign(&state.blank, Zero<Value>());
      Assign(&state.label, Zero<Value>());
      return true;
    };
    while (band.size() > 1 && drop(band.begin)) ++band.begin;
    while (band.size() > 1 && drop(band.end - 1)) --band.end;
    live_ = band;
  }

  void StartAt(int64_t position, States<Value>* states) const {
    for (int64_t v = 0; v < row_.vectors; ++v) {
      states[v] = {Zero<Value>(), Zero<Value>()};
    }
    states[position / kWidth].blank.exponent[position % kWidth] = 0;
  }

  static void NormalizeBand(Band band, States<Value>* states) {
    for (int64_t v = band.begin; v < band.end; ++v) {
      Assign(&states[v].blank, Normalized(Copy(states[v].blank)));
      Assign(&states[v].label, Normalized(Copy(states[v].label)));
    }
  }

  // Transposes a tile's emissions from [slot][frame] to [frame][position].
  void SpreadEmissions(int64_t tile, Band band, Cells cells) const {
    const Value* table = row_.TableOf(tile);
    const int32_t* slots = row_.position_slots;
    Value* emissions = scratch_.emissions + cells.first;
    for (int64_t v = band.begin; v < band.end; ++v) {
      const Value* sources[kWidth];
      CTC_UNROLL
      for (int i = 0; i < kWidth; ++i)
        sources[i] = table + slots[v * kWidth + i];
      SpreadPart<&Value::mantissa>(sources, emissions + v, cells.stride);
      SpreadPart<&Value::exponent>(sources, emissions + v, cells.stride);
      if constexpr (kIsDual<Value>)
        SpreadPart<&Value::tangent>(sources, emissions + v, cells.stride);
    }
  }

  template <V Value::* kPart>
  static CTC_INLINE void SpreadPart(const Value* const* sources, Value* target,
                                    int64_t stride) {
    const Real* rows[kWidth];
    CTC_UNROLL
    for (int i = 0; i < kWidth; ++i)
      rows[i] = reinterpret_cast<const Real*>(&(sources[i]->*kPart));
    V square[kWidth];
    LoadTransposed(rows, square);
    CTC_UNROLL
    for (int i = 0; i < kWidth; ++i) target[i * stride].*kPart = square[i];
  }

  // Advances alpha across one tile (equations 6 and 7). For each frame, `edges`
  // brings the label states below the band, and takes those at its top.
  template <bool kKeep>
  void ForwardTile(int64_t tile, Band band, Cells cells, Value* edges) const {
    SpreadEmissions(tile, band, cells);
    row_.shape.delayed ? ForwardTile<kKeep, true>(tile, band, cells, edges)
                       : ForwardTile<kKeep, false>(tile, band, cells, edges);
  }

  template <bool kKeep, bool kDelayed>
  void ForwardTile(int64_t tile, Band band, Cells cells, Value* edges) const {
    const int frames = row_.FramesIn(tile);
    const bool merge_repeated = merge_repeated_;
    const Value& blank_emissions = row_.TableOf(tile)[row_.blank_slot];
    const Signed<V>* can_skip = row_.can_skip + band.begin;
    States<Value>* states = alpha() + band.begin;
    for (int i = 0; i < frames; ++i) {
      const int64_t cell = cells.first + i * cells.stride + band.begin;
      const Value* emissions = scratch_.emissions + cell;
      States<Value>* arrivals = scratch_.arrivals + cell;
      const Value blank_emission = SplatLane(blank_emissions, i);
      Value below = Copy(edges[i]);
      for (int64_t v = 0; v < band.size(); ++v) {
        const Value blank = Copy(states[v].blank);
        const Value label = Copy(states[v].label);
        const Value to_blank = Plus(blank, Slide<kWidth - 1>(below, label));
        Value to_label = Select(can_skip[v], to_blank, blank);
        if constexpr (kDelayed)
          to_label = Times(to_label, DelayFactor(tile * kWidth + i));
        if (merge_repeated) to_label = Plus(label, to_label);
        if constexpr (kKeep) {
          Assign(&arrivals[v].blank, to_blank);
          Assign(&arrivals[v].label, to_label);
        }
        const Value new_label = Times(to_label, emissions[v]);
        Assign(&states[v].blank, Times(to_blank, blank_emission));
        Assign(&states[v].label, new_label);
        below = Copy(label);
      }
      Assign(&edges[i], below);
    }
    NormalizeBand(band, alpha());
  }

  // Moves beta back across one tile (equations 10 and 11). Unless kProduct is
  // kNone, it also computes each state's product of alpha and beta (equation
  // 14). A label's product overwrites the mantissa of its emission in the
  // scratch, and the blanks' products are summed into one vector of `blanks`
  // per frame.
  template <Product kProduct>
  void BackwardTile(int64_t tile, Band band, Cells cells,
                    const Value& likelihood, V* blanks) const {
    row_.shape.delayed
        ? BackwardTile<kProduct, true>(tile, band, cells, likelihood, blanks)
        : BackwardTile<kProduct, false>(tile, band, cells, likelihood, blanks);
  }

  template <Product kProduct, bool kDelayed>
  void BackwardTile(int64_t tile, Band band, Cells cells, const Value& total,
                    V* blanks) const {
    const Value likelihood = Copy(total);
    const bool merge_repeated = merge_repeated_;
    const Value& blank_emissions = row_.TableOf(tile)[row_.blank_slot];
    const Signed<V>* can_skip = row_.can_skip + band.begin;
    States<Value>* states = beta() + band.begin;
    for (int i = row_.FramesIn(tile); i-- > 0;) {
      const int64_t cell = cells.first + i * cells.stride + band.begin;
      Value* emissions = scratch_.emissions + cell;
      const States<Value>* arrivals = scratch_.arrivals + cell;
      const Value blank_emission = SplatLane(blank_emissions, i);
      Value above = Zero<Value>();
      V blank_sum = {};
      for (int64_t v = band.size(); v-- > 0;) {
        const Value blank = Copy(states[v].blank);
        const Value label = Copy(states[v].label);
        Value entered = Copy(label);
        if constexpr (kDelayed)
          entered = Times(entered, DelayFactor(tile * kWidth + i + 1));
        const Value from_blank = Plus(blank, entered);
        const Value onward = Select(can_skip[v], from_blank, blank);
        Value from_label = Slide<1>(onward, above);
        if (merge_repeated) from_label = Plus(label, from_label);
        const Value new_blank = Times(from_blank, blank_emission);
        const Value new_label = Times(from_label, emissions[v]);
        Assign(&states[v].blank, new_blank);
        Assign(&states[v].label, new_label);
        above = Copy(onward);
        if constexpr (kProduct != Product::kNone) {
          blank_sum += Share<kProduct>(arrivals[v].blank, from_blank, new_blank,
                                       likelihood);
          emissions[v].mantissa = Share<kProduct>(arrivals[v].label, from_label,
                                                  new_label, likelihood);
        }
      }
      if constexpr (kProduct != Product::kNone) blanks[i] = blank_sum;
    }
    NormalizeBand(band, beta());
  }

  template <Product kProduct>
  static CTC_INLINE V Share(Value arrival, Value without_emission,
                            Value with_emission, Value likelihood) {
    if constexpr (kIsDual<Value>) {
      // The derivative of share / likelihood, by the quotient rule.
      const Value share =
          Times(arrival, kProduct == Product::kPosterior ? with_emission
                                                         : without_emission);
      return Scale(share.tangent - share.mantissa * (likelihood.tangent /
                                                     likelihood.mantissa),
                   Min(share.exponent - likelihood.exponent,
                       Splat<V>(Format<Real>::kBias)));
    } else if constexpr (kProduct == Product::kPosterior) {
      const Value share = Times(arrival, with_emission);
      return Scale(share.mantissa, share.exponent - likelihood.exponent);
    } else {
      const Value share = Normalized(Times(arrival, without_emission));
      return Scale(share.mantissa, Min(share.exponent - likelihood.exponent,
                                       Splat<V>(Format<Real>::kBias)));
    }
  }

  // The delay penalty's factor for a label that starts in `frame`.
  CTC_INLINE Value DelayFactor(int64_t frame) const {
    const Scaled<Real> factor = row_.delay_factors[frame];
    return {Splat<V>(factor.mantissa), Splat<V>(factor.exponent)};
  }

  // Adds up the products by slot, and returns each frame's total.
  V SumBySlot(Band band, Cells cells, V* blanks) const {
    V* sums = scratch_.slot_sums;
    std::memset(sums, 0, (row_.slots + kWidth) * sizeof(V));
    Transpose(blanks);
    V total = {};
    CTC_UNROLL
    for (int i = 0; i < kWidth; ++i) total += blanks[i];
    sums[row_.blank_slot] = total;
    const Value* products = scratch_.emissions;
    for (int64_t v = band.begin; v < band.end; ++v) {
      const int32_t* slots = row_.position_slots + v * kWidth;
      V square[kWidth];
      CTC_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        square[i] = products[cells.first + i * cells.stride + v].mantissa;
      }
      Transpose(square);
      V partial = {};
      CTC_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        sums[slots[i]] += square[i];
        partial += square[i];
      }
      total += partial;
    }
    return total;
  }

  void FinishDerivatives(int64_t tile, V likelihood_mantissa) const {
    const V cap = Splat<V>(DerivativeCap(task_.problem->values.dtype));
    const Value* table = row_.TableOf(tile);
    for (int64_t slot = 0; slot < row_.slots; ++slot) {
      const V derivative = scratch_.slot_sums[slot] / likelihood_mantissa;
      scratch_.slot_sums[slot] = table[slot].exponent > Real(kZeroExponent)
                                     ? derivative
                                     : Min(derivative, cap);
    }
  }

  void PrefetchSaved(int64_t tile) const {
    const LossProblem& problem = *task_.problem;
    const int64_t frame_bytes =
        problem.slots * SizeOf(AccumulatorOf(problem.values.dtype));
    PrefetchBytes(
        static_cast<const char*>(task_.saved.posteriors) +
            (task_.row * problem.values.frames + tile * kWidth) * frame_bytes,
        row_.FramesIn(tile) * frame_bytes);
  }

  void Save(int64_t tile, V factor) const {
    if (AccumulatorOf(task_.problem->values.dtype) == kDTypeOf<Real>) {
      SaveAs<Real>(tile, factor);
    } else {
      SaveAs<float>(tile, factor);
    }
  }

  // Transposes the slot sums from [slot][frame] to SavedState's [frame][slot],
  // and multiplies them by `factor`.
  template <class Saved>
  void SaveAs(int64_t tile, V factor) const {
    const int64_t stride = task_.problem->slots;
    const int frames = row_.FramesIn(tile);
    Saved* saved =
        static_cast<Saved*>(task_.saved.posteriors) +
        (task_.row * task_.problem->values.frames + tile * kWidth) * stride;
    // A whole vector is faster to store than a part of one. The last slots go
    // first, so that whatever spills into the next frame is overwritten.
    for (int64_t slot = (stride - 1) / kWidth * kWidth; slot >= 0;
         slot -= kWidth) {
      V square[kWidth];
      CTC_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        square[i] =
            slot < row_.slots ? scratch_.slot_sums[slot + i] * factor : V{};
      }
      if (slot < row_.slots) Transpose(square);
      const int count = std::min<int64_t>(kWidth, stride - slot);
      CTC_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        if (i >= frames) break;
        Saved* target = saved + i * stride + slot;
        if constexpr (std::is_same_v<Saved, Real>) {
          const bool has_room = slot + kWidth <= (frames - i) * stride;
          has_room ? Store(square[i], target)
                   : StoreFirst(square[i], count, target);
        } else {
          for (int j = 0; j < count; ++j) target[j] = square[i][j];
        }
      }
    }
  }

  const RowTask& task_;
  const Row<Real, Number>& row_;
  const typename Row<Real, Number>::Scratch scratch_;
  const bool merge_repeated_;
  Band live_;       // Beta is 0 outside these vectors.
  Band kept_ = {};  // The vectors that the scratch has room for in each frame.
};
