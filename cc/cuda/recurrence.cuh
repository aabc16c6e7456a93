// One frame of the alpha and beta recurrences for the position that a lane
// holds. cc/lattice/row_sweeps.inc writes them out, with the same names.
//
// A frame multiplies a mantissa by less than 8, so normalising once per chunk
// keeps even the product of alpha and beta in range.
#ifndef CC_CUDA_RECURRENCE_CUH_
#define CC_CUDA_RECURRENCE_CUH_

#include "cc/cuda/lattice.cuh"

namespace tf_ctc::cuda {

// An edge as it lies in mailboxes. No word of it can equal kEmpty, so each word
// shows by itself whether it has arrived, and no fence is needed. The accesses
// are volatile to bypass the L1 cache, which multiprocessors do not share.
template <class Value>
struct Edge {
  static constexpr int kWords = Value::kIsFast ? 1 : 2;

  CTC_INLINE static Edge Of(Value value) {
    if constexpr (Value::kIsFast) {
      return {{BitCast<uint64_t>(value)}};
    } else {
      return {{BitCast<typename Value::Bits>(value.mantissa),
               static_cast<uint64_t>(value.exponent * 2)}};
    }
  }

  CTC_INLINE Value Get() const {
    if constexpr (Value::kIsFast) {
      return BitCast<Value>(words[0]);
    } else {
      return {BitCast<decltype(Value::mantissa)>(
                  static_cast<typename Value::Bits>(words[0])),
              static_cast<int64_t>(words[1]) / 2};
    }
  }

  // A tile without a neighbour has null for `edges`, and reads 0.
  CTC_INLINE static Edge Read(const volatile uint64_t* edges, int64_t frame) {
    Edge edge = Of(Value::Zero());
    for (int i = 0; edges && i < kWords; ++i)
      edge.words[i] = edges[frame * kWords + i];
    return edge;
  }

  CTC_INLINE void Write(volatile uint64_t* edges, int64_t frame) const {
    for (int i = 0; i < kWords; ++i) edges[frame * kWords + i] = words[i];
  }

  CTC_INLINE bool IsMissing() const {
    return words[0] == kEmpty || words[kWords - 1] == kEmpty;
  }

  uint64_t words[kWords];
};

template <class Value, class Real>
class Position {
 public:
  CTC_INLINE Position(const Lattice<Real>& p, int64_t member, int32_t u)
      : emissions_(p.EmissionsAt(member, 0)),
        slots_(p.rows.slots),
        blank_slot_(p.rows.blank_slot()) {
    const Rows& rows = p.rows;
    const int64_t row = p.first_row + member;
    const int32_t count = rows.info[row].labels;
    const int32_t* labels = rows.LabelsOf(row);
    // No complete path visits a label state past the last label, so any
    // emission will do there.
    label_slot_ = u < count ? rows.EmissionSlot(row, u) : blank_slot_;
    can_skip_ = !(rows.options.merge_repeated && u > 0 && u < count &&
                  labels[u] == labels[u - 1]);
    if constexpr (!Value::kIsFast) {
      merge_repeated_ = rows.options.merge_repeated;
      // The delay penalty is applied per frame here, not per label. The sum
      // over labels of (T / 2 - start frame) equals the sum over frames of
      // (labels started so far - L / 2), which depends only on the state.
      const double penalty = rows.options.delay_penalty;
      delay_ = {ScaledExp<Real>(penalty * (u - count / 2.0)),
                ScaledExp<Real>(penalty * (u + 1 - count / 2.0))};
    }
  }

  CTC_INLINE Emission<Real> BlankEmission(int64_t frame) const {
    return emissions_[frame * slots_ + blank_slot_];
  }

  CTC_INLINE Emission<Real> LabelEmission(int64_t frame) const {
    return emissions_[frame * slots_ + label_slot_];
  }

  CTC_INLINE void FetchLabelEmissions(int32_t chunk,
                                      Emission<Real> (&fetched)[kChunk]) const {
    const Emission<Real>* first =
        emissions_ + int64_t{chunk} * kChunk * slots_ + label_slot_;
#pragma unroll
    for (int i = 0; i < kChunk; ++i) fetched[i] = first[int64_t{i} * slots_];
  }

  // `below` is the edge from the tile below: its last label state.
  CTC_INLINE States<Value> Arrivals(States<Value> alpha, Value below) const {
    below = Value::Select(LaneIndex() == 0, below, alpha.label.OfLaneBelow());
    const Value to_blank = alpha.blank + below;
    return {to_blank, OrStay(alpha.label,
                             Value::Select(can_skip_, to_blank, alpha.blank))};
  }

  // `above` is the edge from the tile above: its first `onward`.
  CTC_INLINE States<Value> Departures(States<Value> beta, Value above,
                                      Value* onward) const {
    const Value from_blank = beta.blank + beta.label;
    *onward = Value::Select(can_skip_, from_blank, beta.blank);
    above =
        Value::Select(LaneIndex() == kWarp - 1, above, onward->OfLaneAbove());
    return {from_blank, OrStay(beta.label, above)};
  }

  CTC_INLINE States<Value> Delayed(States<Value> states) const {
    if constexpr (Value::kIsFast) {
      return states;
    } else {
      return {states.blank * delay_.blank, states.label * delay_.label};
    }
  }

  CTC_INLINE States<Value> Emit(States<Value> states, Emission<Real> blank,
                                Emission<Real> label) const {
    States<Value> y = {FromEmission<Value>(blank), FromEmission<Value>(label)};
    if constexpr (!Value::kIsFast) {
      y = Delayed(y);
      y = {y.blank.Normalized(), y.label.Normalized()};
    }
    return {states.blank * y.blank, states.label * y.label};
  }

 private:
  // Adds the paths that stay in the label, if a label can last several frames.
  CTC_INLINE Value OrStay(Value label, Value others) const {
    if constexpr (!Value::kIsFast)
      label = Value::Select(merge_repeated_, label, Value::Zero());
    return label + others;
  }

  const Emission<Real>* emissions_;
  int32_t slots_, blank_slot_, label_slot_;
  bool can_skip_;
  bool merge_repeated_ = true;
  States<Value> delay_ = {};
};

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_RECURRENCE_CUH_
