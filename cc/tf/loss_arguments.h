// Reads the attributes and inputs that the ops on the lattice share.
#ifndef CC_TF_LOSS_ARGUMENTS_H_
#define CC_TF_LOSS_ARGUMENTS_H_

#include "cc/core/alignment.h"
#include "cc/core/loss_problem.h"
#include "cc/tf/adapter.h"

namespace tf_ctc {

struct LossAttributes {
  absl::Status Read(tf::OpKernelConstruction* c) {
    TF_RETURN_IF_ERROR(c->GetAttr("time_major", &time_major));
    TF_RETURN_IF_ERROR(c->GetAttr("blank_index", &options.blank_index));
    TF_RETURN_IF_ERROR(
        GetChoice(c, "input_kind", ParseInputKind, &options.input_kind));
    if (!c->HasAttr("Tsaved")) return absl::OkStatus();  // Not a loss op.

    tf::DataType saved;
    TF_RETURN_IF_ERROR(c->GetAttr("Tsaved", &saved));
    if (saved != AccumulatorOf(c->input_type(0))) {
      return absl::InvalidArgumentError(
          "Tsaved must be float64 for float64 logits, and otherwise float32");
    }
    TF_RETURN_IF_ERROR(GetChoice(c, "on_infeasible", ParseOnInfeasible,
                                 &options.on_infeasible));
    TF_RETURN_IF_ERROR(c->GetAttr("norm_by_times", &options.norm_by_times));
    TF_RETURN_IF_ERROR(c->GetAttr("merge_repeated", &options.merge_repeated));
    TF_RETURN_IF_ERROR(
        c->GetAttr("collapse_repeated", &options.collapse_repeated));
    float delay_penalty;
    TF_RETURN_IF_ERROR(c->GetAttr("delay_penalty", &delay_penalty));
    options.delay_penalty = delay_penalty;
    if (c->HasAttr("for_gradient")) {
      TF_RETURN_IF_ERROR(c->GetAttr("for_gradient", &for_gradient));
    }
    return c->GetAttr("drop_trailing_blanks", &options.drop_trailing_blanks);
  }

  LossOptions options;
  bool time_major = true;
  bool for_gradient = false;
};

class LatticeKernel : public Kernel {
 public:
  explicit LatticeKernel(tf::OpKernelConstruction* context) : Kernel(context) {
    OP_REQUIRES_OK(context, attributes_.Read(context));
  }

 protected:
  absl::Status GetProblem(tf::OpKernelContext* context,
                          LossProblem* problem) const {
    FramesView logits;
    TF_RETURN_IF_ERROR(GetFrames(context->input(0), "logits",
                                 attributes_.time_major, &logits));
    const tf::Tensor& values = context->input(1);
    TF_RETURN_IF_ERROR(CheckRank(values, "labels", 2));
    DenseLabels labels = {IndicesOf(values), values.dim_size(0),
                          values.dim_size(1), std::nullopt};
    TF_RETURN_IF_ERROR(GetLengths(context, "label_length", &labels.lengths));
    std::optional<IndexView> logit_length;
    TF_RETURN_IF_ERROR(GetLengths(context, "logit_length", &logit_length));
    return ToTf(
        CheckLoss(logits, labels, logit_length, attributes_.options, problem));
  }

  static tf::TensorShape PosteriorsShape(const LossProblem& problem,
                                         int64_t frames) {
    return {problem.values.batch, frames, problem.slots};
  }
  static tf::TensorShape NormalizersShape(const LossProblem& problem,
                                          int64_t frames) {
    return {problem.values.batch, 2, frames};
  }

  // Outputs 1 and 2 of the loss. `saved` stays empty if nothing will read them,
  // as in a graph that takes no gradient.
  absl::Status AllocateSaved(tf::OpKernelContext* context,
                             const LossProblem& problem,
                             std::optional<SavedState>* saved) const {
    if (!context->output_required(1) && !context->output_required(2)) {
      return absl::OkStatus();
    }
    const int64_t frames = attributes_.for_gradient ? problem.values.frames : 0;
    tf::Tensor *posteriors, *normalizers;
    TF_RETURN_IF_ERROR(context->allocate_output(
        1, PosteriorsShape(problem, frames), &posteriors));
    TF_RETURN_IF_ERROR(context->allocate_output(
        2, NormalizersShape(problem, frames), &normalizers));
    if (attributes_.for_gradient) {
      *saved = {posteriors->data(), normalizers->data()};
    }
    return absl::OkStatus();
  }

  static absl::Status AllocateAlignment(tf::OpKernelContext* context,
                                        const LossProblem& problem,
                                        AlignmentOutputs* outputs) {
    if (context->expected_output_dtype(4) !=
        AccumulatorOf(context->input_dtype(0))) {
      return absl::InvalidArgumentError(
          "Tscores must be float64 for float64 logits, and otherwise float32");
    }
    const int64_t batch = problem.values.batch;
    const tf::TensorShape& labels = context->input(1).shape();
    const tf::TensorShape shapes[] = {
        {batch, problem.values.frames}, labels, labels, labels, {batch}};
    void* data[5];
    for (int i = 0; i < 5; ++i) {
      tf::Tensor* output;
      TF_RETURN_IF_ERROR(context->allocate_output(i, shapes[i], &output));
      data[i] = output->data();
    }
    *outputs = {labels.dim_size(1),
                static_cast<int32_t*>(data[0]),
                static_cast<int32_t*>(data[1]),
                static_cast<int32_t*>(data[2]),
                data[3],
                data[4]};
    return absl::OkStatus();
  }

  // `upstream`, and the two inputs after it.
  static absl::Status GetGradientInputs(tf::OpKernelContext* context,
                                        const LossProblem& problem,
                                        const void** upstream,
                                        ConstSavedState* saved) {
    int first, unused;
    TF_RETURN_IF_ERROR(
        context->op_kernel().InputRange("upstream", &first, &unused));
    const int64_t frames = problem.values.frames;
    const char* names[] = {"upstream", "saved_posteriors", "saved_normalizers"};
    const tf::TensorShape shapes[] = {{problem.values.batch},
                                      PosteriorsShape(problem, frames),
                                      NormalizersShape(problem, frames)};
    for (int i = 0; i < 3; ++i) {
      const tf::TensorShape& shape = context->input(first + i).shape();
      if (shape == shapes[i]) continue;
      return ToTf(InvalidArgument(names[i], " has shape ", shape.DebugString(),
                                  ", but must have ", shapes[i].DebugString()));
    }
    *upstream = context->input(first).data();
    *saved = {context->input(first + 1).data(),
              context->input(first + 2).data()};
    return absl::OkStatus();
  }

  LossAttributes attributes_;
};

}  // namespace tf_ctc

#endif  // CC_TF_LOSS_ARGUMENTS_H_
