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

enum class InputKind { kLogits, kLogProbs, kProbs };

// What a row without an alignment does.
enum class OnInfeasible {
  kInf,
  kZero,
  kError,
  kErrorIfLonger,  // An error for more labels than frames, otherwise inf.
  kWarn,           // Zero, with a warning the first time in a process.
};

CTC_HOST_DEVICE constexpr bool CostsZero(OnInfeasible policy) {
  return policy == OnInfeasible::kZero || policy == OnInfeasible::kWarn;
}

CTC_HOST_DEVICE constexpr bool IsError(OnInfeasible policy, int32_t labels,
                                       int32_t frames) {
  return policy == OnInfeasible::kError ||
         (policy == OnInfeasible::kErrorIfLonger && labels > frames);
}

// At a probability of 0 the derivative has no bound. It is cut off early enough
// that the layers below still get finite numbers.
CTC_HOST_DEVICE constexpr float DerivativeCap(DType dtype) {
  return dtype == DType::kFloat16 ? 65504 : 0x1p60f;
}

struct LossOptions : LabelOptions {
  int64_t blank_index = 0;
  InputKind input_kind = InputKind::kLogits;
  OnInfeasible on_infeasible = OnInfeasible::kInf;
  bool merge_repeated = true;  // If false, a label lasts exactly one frame.
  bool norm_by_times = false;
  // A label that starts in frame t of T multiplies its path's weight by
  // exp(delay_penalty * (T / 2 - t)), with T / 2 rounded down, as in k2.
  double delay_penalty = 0;
};

// Keeps exponents far from the one that stands for 0.
inline constexpr double kMaxDelayPenalty = 100;

Status CheckLossOptions(const LossOptions& options);

// The rest can give a path a weight above 1.
CTC_HOST_DEVICE constexpr bool IsNeverNegative(const LossOptions& options) {
  return options.input_kind == InputKind::kLogits && options.delay_penalty == 0;
}

Status ParseInputKind(std::string_view name, InputKind* kind);
Status ParseOnInfeasible(std::string_view name, OnInfeasible* policy);

// Posteriors are kept in slots. A batch has a slot per class or, if that is
// fewer, one for the blank and one per label position. In the second form a
// class that recurs is summed into its first position, and the others hold 0.
constexpr int64_t SlotCount(int64_t classes, int64_t label_width) {
  return std::min(classes - 1, label_width) + 1;
}

// Arguments of which only the shapes are checked, since they may be on a
// device.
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

  PackedLabels labels;
  LossOptions options;
  int64_t slots = 0;
};

Status CheckLoss(const FramesView& logits, const DenseLabels& labels,
                 const std::optional<IndexView>& logit_length,
                 const LossOptions& options, LossProblem* problem);

// Converts `losses` to the logits' dtype. Where one is +inf, it does as
// `on_infeasible` says.
Status StoreLosses(const LossProblem& problem, const double* losses,
                   void* output);

// Fails or warns as `on_infeasible` says, for rows with too few frames. That
// much is known without waiting for a device.
Status ReportShortRows(const LossProblem& problem);

// What the lattice is asked to leave in its SavedState.
enum class Saving { kNothing, kForGradient, kPosteriors };

// What the lattice leaves for the gradient, in the logits' accumulator type.
template <class Void>
struct BasicSavedState {
  // [B, T, slots]. For the gradient of probabilities, each is divided by its
  // probability.
  Void* posteriors = nullptr;
  // [B, 2, T]: each frame's maximum, and its sum of exp(logit - maximum), which
  // is 1 for other kinds of input. A sum of 0 marks a frame without a gradient,
  // and NaN a row with bad values.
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
