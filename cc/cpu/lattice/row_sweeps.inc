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
// target.inc compiles this file once per instruction set. It needs vector.inc,
// shuffle.inc, scaled.inc, dual.inc and row_layout.inc.

template <class Real, template <class> class Number>
class RowSweeps {
 public:
  using V = Vec<Real>;
  using Value = Number<V>;

  RowSweeps(const RowTask& task, const Row<Real, Number>& row, int worker)
      : task_(task),
        row_(row),
        scratch_(row.ScratchOf(worker)),
        merge_repeated_(task.problem->options.merge_repeated) {}

  States<Value>* alpha() const { return scratch_.alpha; }
  States<Value>* beta() const { return scratch_.beta; }

  // Before the first frame all paths are at the first blank, and after the last
  // frame at the closing one.
  void StartAlpha() const { StartAt(0, alpha()); }
  void StartBeta() const { StartAt(row_.shape.labels, beta()); }

  // Advances alpha across a block. With kKeep, it keeps every frame's values
  // for a following call to Posteriors.
  template <bool kKeep>
  void Forward(int64_t block) const {
    const int64_t first = row_.FirstTile(block);
    for (int64_t tile = first; tile < row_.FirstTile(block + 1); ++tile) {
      const int64_t cell = kKeep ? CellOf(tile - first) : 0;
      SpreadEmissions(tile, scratch_.emissions + cell);
      row_.shape.delayed ? ForwardTile<kKeep, true>(tile, cell)
                         : ForwardTile<kKeep, false>(tile, cell);
    }
  }

  // Moves beta back across a block.
  void Backward(int64_t block) const {
    for (int64_t tile = row_.FirstTile(block + 1);
         tile-- > row_.FirstTile(block);) {
      SpreadEmissions(tile, scratch_.emissions);
      BackwardTile<Product::kNone>(tile, 0, Zero<Value>(), nullptr);
    }
  }

  // Moves beta back across the block that Forward<true> has just kept, and
  // saves the block's posteriors.
  void Posteriors(int64_t block, const Value& likelihood) const {
    const bool derivative =
        task_.saving == Saving::kForGradient &&
        task_.problem->options.input_kind == InputKind::kProbs;
    const int64_t first = row_.FirstTile(block);
    for (int64_t tile = row_.FirstTile(block + 1); tile-- > first;) {
      const int64_t cell = CellOf(tile - first);
      V blanks[kWidth];
      for (int i = row_.FramesIn(tile); i < kWidth; ++i) blanks[i] = V{};
      if (derivative) {
        BackwardTile<Product::kDerivative>(tile, cell, likelihood, blanks);
      } else {
        BackwardTile<Product::kPosterior>(tile, cell, likelihood, blanks);
      }
      const V total = SumBySlot(tile, cell, blanks);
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

  int64_t CellOf(int64_t tile_in_block) const {
    return tile_in_block * kWidth * row_.vectors;
  }

  void StartAt(int64_t position, States<Value>* states) const {
    for (int64_t v = 0; v < row_.vectors; ++v) {
      states[v] = {Zero<Value>(), Zero<Value>()};
    }
    states[position / kWidth].blank.exponent[position % kWidth] = 0;
  }

  void NormalizeBand(int64_t tile, States<Value>* states) const {
    for (int64_t v = row_.BandBegin(tile); v < row_.BandEnd(tile); ++v) {
      states[v] = {Normalized(states[v].blank), Normalized(states[v].label)};
    }
  }

  // Transposes a tile's emissions from [slot][frame] to [frame][position].
  void SpreadEmissions(int64_t tile, Value* emissions) const {
    SpreadPart<&Value::mantissa>(tile, emissions);
    SpreadPart<&Value::exponent>(tile, emissions);
    if constexpr (kIsDual<Value>) SpreadPart<&Value::tangent>(tile, emissions);
  }

  template <V Value::* kPart>
  void SpreadPart(int64_t tile, Value* emissions) const {
    const Value* table = row_.TableOf(tile);
    const int64_t vectors = row_.vectors, end = row_.BandEnd(tile);
    for (int64_t v = row_.BandBegin(tile); v < end; ++v) {
      const int32_t* slots = row_.position_slots + v * kWidth;
      V square[kWidth];
      CTC_UNROLL
      for (int i = 0; i < kWidth; ++i) square[i] = table[slots[i]].*kPart;
      Transpose(square);
      CTC_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        emissions[i * vectors + v].*kPart = square[i];
      }
    }
  }

  // Advances alpha across one tile (equations 6 and 7).
  template <bool kKeep, bool kDelayed>
  void ForwardTile(int64_t tile, int64_t cell) const {
    const int64_t begin = row_.BandBegin(tile), end = row_.BandEnd(tile);
    const int64_t vectors = row_.vectors;
    const int frames = row_.FramesIn(tile);
    const bool merge_repeated = merge_repeated_;
    const Value& blank_emissions = row_.TableOf(tile)[row_.blank_slot];
    const Signed<V>* can_skip = row_.can_skip;
    const Value* emissions = scratch_.emissions + cell;
    States<Value>* arrivals = scratch_.arrivals + cell;
    States<Value>* states = alpha();
    for (int i = 0; i < frames;
         ++i, emissions += vectors, arrivals += vectors) {
      const Value blank_emission = SplatLane(blank_emissions, i);
      Value below = Zero<Value>();
      for (int64_t v = begin; v < end; ++v) {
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
    }
    NormalizeBand(tile, states);
  }

  // Moves beta back across one tile (equations 10 and 11). Unless kProduct is
  // kNone, it also computes each state's product of alpha and beta (equation
  // 14). A label's product overwrites the mantissa of its emission in the
  // scratch, and the blanks' products are summed into one vector of `blanks`
  // per frame.
  template <Product kProduct>
  void BackwardTile(int64_t tile, int64_t cell, const Value& likelihood,
                    V* blanks) const {
    row_.shape.delayed
        ? BackwardTile<kProduct, true>(tile, cell, likelihood, blanks)
        : BackwardTile<kProduct, false>(tile, cell, likelihood, blanks);
  }

  template <Product kProduct, bool kDelayed>
  void BackwardTile(int64_t tile, int64_t cell, const Value& total,
                    V* blanks) const {
    const Value likelihood = Copy(total);
    const int64_t begin = row_.BandBegin(tile), end = row_.BandEnd(tile);
    const int64_t vectors = row_.vectors;
    const bool merge_repeated = merge_repeated_;
    const Value& blank_emissions = row_.TableOf(tile)[row_.blank_slot];
    const Signed<V>* can_skip = row_.can_skip;
    States<Value>* states = beta();
    for (int i = row_.FramesIn(tile); i-- > 0;) {
      Value* emissions = scratch_.emissions + cell + i * vectors;
      const States<Value>* arrivals = scratch_.arrivals + cell + i * vectors;
      const Value blank_emission = SplatLane(blank_emissions, i);
      Value above = Zero<Value>();
      V blank_sum = {};
      for (int64_t v = end; v-- > begin;) {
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
    NormalizeBand(tile, states);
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
  V SumBySlot(int64_t tile, int64_t cell, V* blanks) const {
    V* sums = scratch_.slot_sums;
    std::memset(sums, 0, (row_.slots + kWidth) * sizeof(V));
    Transpose(blanks);
    V total = {};
    CTC_UNROLL
    for (int i = 0; i < kWidth; ++i) total += blanks[i];
    sums[row_.blank_slot] = total;
    const int64_t vectors = row_.vectors, end = row_.BandEnd(tile);
    const Value* products = scratch_.emissions + cell;
    for (int64_t v = row_.BandBegin(tile); v < end; ++v) {
      const int32_t* slots = row_.position_slots + v * kWidth;
      V square[kWidth];
      CTC_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        square[i] = products[i * vectors + v].mantissa;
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
    for (int64_t slot = 0; slot < stride; slot += kWidth) {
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
          StoreFirst(square[i], count, target);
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
};
