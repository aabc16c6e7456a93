// Checks and packs each row's labels on the device, as CheckLoss does on the
// host, so that XLA's inputs need no copy back.
#ifndef CC_CUDA_ROWS_CUH_
#define CC_CUDA_ROWS_CUH_

#include "cc/core/arena.h"
#include "cc/core/loss_problem.h"
#include "cc/cuda/device.cuh"

namespace tf_ctc::cuda {

struct Row {
  int32_t frames;
  int32_t labels;
  bool valid;  // False if a label or length is bad; `labels` is then 0.
};

struct Rows {
  Rows(const LossInputs& inputs, Arena* arena)
      : logits(inputs.logits),
        options(inputs.options),
        width(inputs.labels.width),
        slots(SlotCount(logits.classes, width)),
        blank(logits.ClassAt(options.blank_index)),
        info(arena->Take<Row>(logits.batch)),
        labels(arena->Take<int32_t>(logits.batch * width)) {}

  CTC_INLINE bool slots_are_classes() const { return slots == logits.classes; }
  CTC_INLINE int32_t blank_slot() const {
    return slots_are_classes() ? blank : 0;
  }
  CTC_INLINE const int32_t* LabelsOf(int64_t row) const {
    return labels + row * width;
  }

  // The number of slots that a row uses, and the class in each. SlotCount, in
  // cc/core/loss_problem.h, explains slots.
  CTC_INLINE int32_t SlotsOf(Row row) const {
    return slots_are_classes() ? slots : row.labels + 1;
  }
  CTC_INLINE int32_t ClassIn(int64_t row, int32_t slot) const {
    return slots_are_classes() ? slot
           : slot == 0         ? blank
                               : LabelsOf(row)[slot - 1];
  }

  // A frame's offsets in SavedState's posteriors and normalizers. The frame's
  // sum is T elements after its peak.
  CTC_INLINE int64_t SlotsAt(FramePlace at) const {
    return (at.row * logits.frames + at.frame) * slots;
  }
  CTC_INLINE int64_t PeakAt(FramePlace at) const {
    return at.row * 2 * logits.frames + at.frame;
  }

  FramesView logits;
  LossOptions options;
  int32_t width;
  int32_t slots;
  int32_t blank;
  Row* info;
  int32_t* labels;
};

struct PackParameters {
  Rows rows;
  IndexView labels;
  IndexView label_length;
  IndexView logit_length;
  bool has_label_length;
};

// A warp for each row.
static __global__ void PackRows(PackParameters p) {
  const int64_t row = WarpIndex();
  const Rows& rows = p.rows;
  if (row >= rows.logits.batch) return;
  const int64_t frames = p.logit_length[row];
  int64_t length = p.has_label_length ? p.label_length[row] : rows.width;
  const bool frames_fit = frames >= 0 && frames <= rows.logits.frames;
  bool valid = frames_fit && length >= 0 && length <= rows.width;
  if (!valid) length = 0;

  const int64_t first = row * rows.width;
  if (!p.has_label_length || rows.options.drop_trailing_blanks) {
    int32_t end = 0;
    for (int32_t u = LaneIndex(); u < length; u += kWarp) {
      if (!IsPadding(p.labels[first + u], rows.blank, rows.logits.classes,
                     p.has_label_length, rows.options)) {
        end = u + 1;
      }
    }
    length = WarpMax(end);
  }
  int32_t count = 0;
  for (int32_t base = 0; base < length; base += kWarp) {
    const int32_t u = base + LaneIndex();
    bool keep = u < length;
    const int64_t value = keep ? p.labels[first + u] : 0;
    if (keep) {
      valid &= value >= 0 && value < rows.logits.classes && value != rows.blank;
      keep = !(rows.options.collapse_repeated && u > 0 &&
               value == p.labels[first + u - 1]);
    }
    const int32_t place = PlaceAmongKept(keep, &count);
    if (keep) rows.labels[first + place] = value;
  }
  valid = __ballot_sync(kWholeWarp, valid) == kWholeWarp;
  if (LaneIndex() == 0) {
    rows.info[row] = {
        static_cast<int32_t>(frames_fit ? frames : rows.logits.frames),
        valid ? count : 0, valid};
  }
}

inline Status Pack(const LossInputs& inputs, const Rows& rows, Stream stream) {
  const auto& lengths = inputs.labels.lengths;
  return LaunchWarps(
      PackRows, rows.logits.batch, stream,
      PackParameters{rows, inputs.labels.values, lengths.value_or(IndexView()),
                     inputs.logit_length, lengths.has_value()});
}

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_ROWS_CUH_
