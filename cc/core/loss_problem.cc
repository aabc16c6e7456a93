#include "cc/core/loss_problem.h"

#include <atomic>
#include <cstdio>
#include <limits>
#include <sstream>

#include "cc/core/choice.h"

namespace tf_ctc {
namespace {

Status NoAlignment(const LossProblem& problem, int64_t row) {
  const int64_t needed = problem.FramesNeeded(row);
  if (needed <= problem.lengths[row]) {
    return InvalidArgument("row ", row,
                           " has no alignment: every path has probability 0");
  }
  // The opening words are TensorFlow's, which callers match on.
  return InvalidArgument(
      "Not enough time for target transition sequence (required: ", needed,
      ", available: ", problem.lengths[row], "): row ", row,
      " has no alignment for its ", problem.labels.length(row), " labels. ",
      problem.options.on_infeasible == OnInfeasible::kError
          ? "on_infeasible=\"zero\""
          : "ignore_longer_outputs_than_inputs=True",
      " skips such rows.");
}

void WarnOnce(const LossProblem& problem, int64_t row) {
  static std::atomic<bool> warned[2];
  const OnInfeasible policy = problem.options.on_infeasible;
  const bool costs_zero = CostsZero(policy);
  if (warned[costs_zero].exchange(true)) return;
  std::ostringstream message;
  message << "WARNING: tf_ctc_ops: row " << row << " has no alignment for its "
          << problem.labels.length(row) << " labels, so it ";
  if (policy != OnInfeasible::kExplainInf)
    message << "costs " << (costs_zero ? "0" : "inf") << " and ";
  message << "teaches nothing. ";
  if (problem.lengths[row] == 0 && problem.values.frames > 0) {
    message << "All of its frames count as padding. Check its length, and that "
               "no mask is inverted: paddings are 1 where a mask is 0.";
  } else if (const int64_t needed = problem.FramesNeeded(row);
             needed > problem.lengths[row]) {
    message << "These labels need " << needed << " frames, but the row has "
            << problem.lengths[row]
            << ". Give the model more frames, with less stride or pooling, or "
               "leave such rows out.";
  } else {
    message << "Every path has probability 0. Check for masked classes, or for "
               "a softmax that has underflowed, which logits avoid.";
  }
  if (policy == OnInfeasible::kWarnInf)
    message << " on_infeasible=\"zero\" makes such rows cost 0.";
  std::fprintf(stderr, "%s This is logged once.\n", message.str().c_str());
}

bool IsDistribution(const char* frame, const FrameLayout& layout) {
  double sum = 0;
  for (int64_t c = 0; c < layout.classes; ++c) {
    const double value = LoadScalar(frame, layout.dtype, c);
    sum += value;
    if (!(value >= 0 && sum <= 1 + kSumTolerance)) return false;
  }
  return sum >= 1 - kSumTolerance;
}

Status ReportInfeasible(const LossProblem& problem, int64_t row) {
  const OnInfeasible policy = problem.options.on_infeasible;
  if (policy == OnInfeasible::kWarn || policy == OnInfeasible::kWarnInf ||
      policy == OnInfeasible::kExplainInf)
    WarnOnce(problem, row);
  return IsError(policy, problem.labels.length(row), problem.lengths[row])
             ? NoAlignment(problem, row)
             : Status();
}

}  // namespace

Status Parse(std::string_view name, InputKind* kind) {
  return ParseChoice("input_kind", name,
                     {"logits", "log_probs", "probs", "auto"}, kind);
}

Status Parse(std::string_view name, OnInfeasible* policy) {
  return ParseChoice("on_infeasible", name,
                     {"inf", "zero", "error", "error_if_longer", "warn",
                      "warn_inf", "explain_inf"},
                     policy);
}

Status CheckLossOptions(const LossOptions& options) {
  const double penalty = options.delay_penalty;
  if (penalty >= 0 && penalty <= kMaxDelayPenalty) return {};
  return InvalidArgument("delay_penalty is ", penalty,
                         ", but must be between 0 and ", kMaxDelayPenalty);
}

int64_t LossProblem::FramesNeeded(int64_t row) const {
  const int32_t* classes = labels.row(row);
  const int32_t length = labels.length(row);
  int64_t repeats = 0;
  if (options.merge_repeated) {
    for (int32_t i = 1; i < length; ++i)
      repeats += classes[i] == classes[i - 1];
  }
  return length + repeats;
}

InputKind LossProblem::KindOf(int64_t row) const {
  if (options.input_kind != InputKind::kAuto) return options.input_kind;
  if (lengths[row] == 0) return InputKind::kLogits;
  for (int i = 0; i < kSampledFrames; ++i) {
    if (!IsDistribution(values.at(row, SampledFrame(i, lengths[row])), values))
      return InputKind::kLogits;
  }
  return InputKind::kProbs;
}

Status CheckLoss(const FramesView& logits, const DenseLabels& labels,
                 const std::optional<IndexView>& logit_length,
                 const LossOptions& options, LossProblem* problem) {
  CTC_RETURN_IF_ERROR(CheckEmissions(logits, logit_length, "logit_length",
                                     options.blank_index, problem));
  CTC_RETURN_IF_ERROR(CheckLossOptions(options));
  problem->options = options;
  problem->slots = SlotCount(logits.classes, labels.width);
  return PackLabels(labels, options, *problem, &problem->labels);
}

Status ReportShortRows(const LossProblem& problem) {
  for (int64_t row = 0; row < problem.values.batch; ++row) {
    if (problem.FramesNeeded(row) > problem.lengths[row])
      CTC_RETURN_IF_ERROR(ReportInfeasible(problem, row));
  }
  return {};
}

Status StoreLosses(const LossProblem& problem, const double* losses,
                   void* output) {
  const OnInfeasible policy = problem.options.on_infeasible;
  for (int64_t row = 0; row < problem.values.batch; ++row) {
    double loss = losses[row];
    if (loss == std::numeric_limits<double>::infinity()) {
      CTC_RETURN_IF_ERROR(ReportInfeasible(problem, row));
      if (CostsZero(policy)) loss = 0;
    }
    loss /= RowDivisor(problem.options, problem.values.batch,
                       problem.labels.length(row));
    StoreScalar(output, LossType(problem.values.dtype, problem.options), row,
                loss);
  }
  return {};
}

}  // namespace tf_ctc
