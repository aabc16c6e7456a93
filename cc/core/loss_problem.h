// The checked arguments of the loss, and what it hands to its gradient.
#ifndef CC_CORE_LOSS_PROBLEM_H_
#define CC_CORE_LOSS_PROBLEM_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "cc/core/arena.h"
#include "cc/core/emissions.h"
#include "cc/core/labels.h"
#include "cc/core/status.h"

namespace tf_ctc {

// With kAuto, a row holds probabilities if its sampled frames are non-negative
// and sum to 1, and otherwise logits. The samples are evenly spread from the
// row's first frame to its last. tf_ctc_ops/keras/_input_kinds.py has this rule
// too.
enum class InputKind { kLogits, kLogProbs, kProbs, kAuto };

inline constexpr int kSampledFrames = 9;
// This allows for a softmax that was computed in bfloat16.
inline constexpr double kSumTolerance = 1.0 / 32;

CTC_HOST_DEVICE constexpr int64_t SampledFrame(int sample, int64_t frames) {
  return sample * (frames - 1) / (kSampledFrames - 1);
}

// What a row without an alignment does.
enum class OnInfeasible {
  kInf,
  kZero,
  kError,
  kErrorIfLonger,  // An error for more labels than frames, otherwise inf.
  kWarn,           // Zero, with a warning the first time in a process.
  kWarnInf,        // Inf, with such a warning.
  kExplainInf,     // The same, for a caller whose users have no such option.
};

CTC_HOST_DEVICE constexpr bool CostsZero(OnInfeasible policy) {
  return policy == OnInfeasible::kZero || policy == OnInfeasible::kWarn;
}

CTC_HOST_DEVICE constexpr bool IsError(OnInfeasible policy, int32_t labels,
                                       int32_t frames) {
  return policy == OnInfeasible::kError ||
         (policy == OnInfeasible::kErrorIfLonger && labels > frames);
}

// The derivative with respect to a probability of 0 can be arbitrarily large.
// It is capped low enough that backpropagation still gives finite numbers.
CTC_HOST_DEVICE constexpr float DerivativeCap(DType dtype) {
  return dtype == DType::kFloat16 ? 65504 : 0x1p60f;
}

// With a reduction, the caller adds the losses up, and their upstream gradient
// is a single number. kMean is PyTorch's, and needs the labels' lengths.
enum class Reduction { kNone, kSum, kMean };

struct LossOptions : LabelOptions {
  int64_t blank_index = 0;
  InputKind input_kind = InputKind::kLogits;
  OnInfeasible on_infeasible = OnInfeasible::kInf;
  bool merge_repeated = true;  // If false, a label lasts exactly one frame.
  bool norm_by_times = false;
  // A label that starts in frame t of T multiplies its path's weight by
  // exp(delay_penalty * (T / 2 - t)), with T / 2 rounded down, as in k2.
  double delay_penalty = 0;
  // If set, losses and their upstream gradients are float32 for 16-bit logits.
  bool wide_losses = false;
  Reduction reduction = Reduction::kNone;
  // With kLogProbs, this gives PyTorch's gradient, `exp(x) - posterior`, in
  // place of the true derivative.
  bool has_pytorchs_gradient = false;
};

// Whether the gradient has a term `exp(x - shift) / sum`.
CTC_HOST_DEVICE constexpr bool MayHaveSoftmax(const LossOptions& options) {
  return options.input_kind == InputKind::kLogits ||
         options.input_kind == InputKind::kAuto ||
         options.has_pytorchs_gradient;
}

// That term's shift, for a frame with this peak. PyTorch's gradient has none,
// unless float32 would overflow.
template <class Real>
CTC_HOST_DEVICE constexpr Real SoftmaxShift(const LossOptions& options,
                                            Real peak) {
  constexpr Real kLargestExponent = 80;
  if (!options.has_pytorchs_gradient) return peak;
  return peak > kLargestExponent ? peak - kLargestExponent : 0;
}

// What a row's loss, and so its gradient, is divided by.
CTC_HOST_DEVICE constexpr int64_t RowDivisor(const LossOptions& options,
                                             int64_t batch, int64_t labels) {
  return options.reduction != Reduction::kMean
             ? 1
             : batch * (labels > 0 ? labels : 1);
}

CTC_HOST_DEVICE constexpr int64_t UpstreamIndex(const LossOptions& options,
                                                int64_t row) {
  return options.reduction == Reduction::kNone ? row : 0;
}

CTC_HOST_DEVICE constexpr DType LossType(DType logits,
                                         const LossOptions& options) {
  return options.wide_losses ? AccumulatorOf(logits) : logits;
}

// This limit keeps the lattice's exponents far from kZeroExponent, which
// represents a probability of 0.
inline constexpr double kMaxDelayPenalty = 100;

Status CheckLossOptions(const LossOptions& options);

// Unnormalised inputs and a delay penalty can both give a path a weight above
// 1, and so make the loss negative.
CTC_HOST_DEVICE constexpr bool IsNeverNegative(InputKind kind,
                                               const LossOptions& options) {
  return kind == InputKind::kLogits && options.delay_penalty == 0;
}

Status Parse(std::string_view name, InputKind* kind);
Status Parse(std::string_view name, OnInfeasible* policy);

// A slot is one column of a frame's saved posteriors. A batch uses whichever of
// two layouts is smaller: one slot per class, or slot 0 for the blank and slot
// u + 1 for label u. In the second layout, a class that recurs in a row is
// summed into its first slot, and its other slots hold 0.
constexpr int64_t SlotCount(int64_t classes, int64_t label_width) {
  return std::min(classes - 1, label_width) + 1;
}

// The loss's arguments with only their shapes checked, since the arrays may be
// in device memory.
struct LossInputs {
  FramesView logits;
  DenseLabels labels;
  IndexView logit_length;
  LossOptions options;
};

struct LossProblem : Emissions {
  bool slots_are_classes() const { return slots == values.classes; }

  // The fewest frames that can hold the row's labels.
  int64_t FramesNeeded(int64_t row) const;

  // The row's kind of input, with kAuto resolved. The logits must be on the
  // host.
  InputKind KindOf(int64_t row) const;

  PackedLabels labels;
  LossOptions options;
  int64_t slots = 0;
};

Status CheckLoss(const FramesView& logits, const DenseLabels& labels,
                 const std::optional<IndexView>& logit_length,
                 const LossOptions& options, LossProblem* problem);

// Converts `losses` to their LossType. Where one is +inf, it does as
// `on_infeasible` says.
Status StoreLosses(const LossProblem& problem, const double* losses,
                   void* output);

// Fails or warns as `on_infeasible` says, for rows with too few frames. The
// lengths alone show this, so there is no need to wait for a device.
Status ReportShortRows(const LossProblem& problem);

// What the lattice is asked to leave in its SavedState.
enum class Saving { kNothing, kForGradient, kPosteriors };

// What the lattice leaves for the gradient, in the logits' accumulator type.
template <class Void>
struct BasicSavedState {
  // [B, T, slots]. With Saving::kForGradient and InputKind::kProbs, each
  // posterior is divided by its input probability.
  Void* posteriors = nullptr;
  // [B, 2, T]: each frame's peak and sum. The peak is the frame's maximum, or 0
  // if the inputs are probabilities. The sum is that of exp(logit - peak), or 1
  // if the inputs are not logits. A sum of 0 marks a frame without a gradient,
  // and a sum of NaN marks a row with bad values. Where kAuto has found
  // probabilities the peak is +inf, which makes the gradient's softmax 0.
  Void* normalizers = nullptr;
};
using SavedState = BasicSavedState<void>;
using ConstSavedState = BasicSavedState<const void>;

inline SavedState TakeSavedState(const FrameLayout& layout, int64_t slots,
                                 Arena* arena) {
  const int64_t bytes =
      layout.batch * layout.frames * SizeOf(AccumulatorOf(layout.dtype));
  return {arena->Take<char>(bytes * slots), arena->Take<char>(bytes * 2)};
}

}  // namespace tf_ctc

#endif  // CC_CORE_LOSS_PROBLEM_H_
