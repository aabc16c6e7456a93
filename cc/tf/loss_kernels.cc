// CPU kernels for the ops on the lattice.

#include <cstring>
#include <vector>

#include "cc/cpu/lattice/align.h"
#include "cc/cpu/lattice/loss.h"
#include "cc/tf/loss_arguments.h"

namespace tf_ctc {
namespace {

class LossKernel : public LatticeKernel {
  using LatticeKernel::LatticeKernel;

  absl::Status Run(tf::OpKernelContext* context) const override {
    LossProblem problem;
    TF_RETURN_IF_ERROR(GetProblem(context, &problem));
    std::optional<SavedState> saved;
    TF_RETURN_IF_ERROR(AllocateSaved(context, problem, &saved));
    const cpu::ThreadPool pool = IntraOpPool(context);
    const cpu::LossPlan plan(problem, pool);
    tf::Tensor workspace;
    TF_RETURN_IF_ERROR(
        AllocateWorkspace(context, plan.workspace_bytes(), &workspace));
    std::vector<double> losses(problem.values.batch);
    plan.Run(saved ? Saving::kForGradient : Saving::kNothing,
             saved.value_or(SavedState()), workspace.data(), losses.data());
    tf::Tensor* loss;
    TF_RETURN_IF_ERROR(
        context->allocate_output(0, {problem.values.batch}, &loss));
    return ToTf(StoreLosses(problem, losses.data(), loss->data()));
  }
};

class LossGradKernel : public LatticeKernel {
  using LatticeKernel::LatticeKernel;

  absl::Status Run(tf::OpKernelContext* context) const override {
    LossProblem problem;
    TF_RETURN_IF_ERROR(GetProblem(context, &problem));
    const void* upstream;
    ConstSavedState saved;
    TF_RETURN_IF_ERROR(GetGradientInputs(context, problem, &upstream, &saved));
    tf::Tensor* gradient;
    TF_RETURN_IF_ERROR(
        context->allocate_output(0, context->input(0).shape(), &gradient));
    cpu::LossGradient(problem, saved, upstream, IntraOpPool(context),
                      gradient->data());
    return absl::OkStatus();
  }
};

class HessianProductKernel : public LatticeKernel {
  using LatticeKernel::LatticeKernel;

  absl::Status Run(tf::OpKernelContext* context) const override {
    LossProblem problem;
    TF_RETURN_IF_ERROR(GetProblem(context, &problem));
    const void* upstream;
    ConstSavedState saved;
    TF_RETURN_IF_ERROR(GetGradientInputs(context, problem, &upstream, &saved));
    const tf::TensorShape& shape = context->input(0).shape();
    const tf::Tensor& direction = context->input(num_inputs() - 1);
    if (direction.shape() != shape) {
      return ToTf(InvalidArgument("direction has shape ",
                                  direction.shape().DebugString(),
                                  ", but must have ", shape.DebugString()));
    }
    const cpu::ThreadPool pool = IntraOpPool(context);
    const cpu::LossPlan plan(problem, pool, {/*for_hessian=*/true});
    tf::Tensor workspace, *product;
    TF_RETURN_IF_ERROR(AllocateWorkspace(
        context, plan.workspace_bytes_with_state(), &workspace));
    TF_RETURN_IF_ERROR(context->allocate_output(0, shape, &product));
    plan.HessianProduct(saved.normalizers, upstream, direction.data(),
                        workspace.data(), product->data());
    return absl::OkStatus();
  }
};

class ForcedAlignKernel : public LatticeKernel {
  using LatticeKernel::LatticeKernel;

  absl::Status Run(tf::OpKernelContext* context) const override {
    LossProblem problem;
    TF_RETURN_IF_ERROR(GetProblem(context, &problem));
    AlignmentOutputs outputs;
    TF_RETURN_IF_ERROR(AllocateAlignment(context, problem, &outputs));
    const cpu::ThreadPool pool = IntraOpPool(context);
    const cpu::AlignPlan plan(problem, pool);
    tf::Tensor workspace;
    TF_RETURN_IF_ERROR(
        AllocateWorkspace(context, plan.workspace_bytes(), &workspace));
    plan.Run(workspace.data(), outputs);
    return absl::OkStatus();
  }
};

class PosteriorsKernel : public LatticeKernel {
  using LatticeKernel::LatticeKernel;

  absl::Status Run(tf::OpKernelContext* context) const override {
    LossProblem problem;
    TF_RETURN_IF_ERROR(GetProblem(context, &problem));
    const cpu::ThreadPool pool = IntraOpPool(context);
    const cpu::LossPlan plan(problem, pool);
    tf::Tensor workspace;
    TF_RETURN_IF_ERROR(AllocateWorkspace(
        context, plan.workspace_bytes_with_state(), &workspace));
    tf::Tensor* posteriors;
    TF_RETURN_IF_ERROR(
        context->allocate_output(0, context->input(0).shape(), &posteriors));
    plan.Posteriors(workspace.data(), posteriors->data());
    return absl::OkStatus();
  }
};

class DenseLabelsKernel : public Kernel {
 public:
  explicit DenseLabelsKernel(tf::OpKernelConstruction* context)
      : Kernel(context) {
    OP_REQUIRES_OK(context, context->GetAttr("time_major", &time_major_));
  }

 private:
  absl::Status Run(tf::OpKernelContext* context) const override {
    const tf::Tensor& indices = context->input(0);
    const tf::Tensor& values = context->input(1);
    const IndexView dense_shape = IndicesOf(context->input(2));
    const IndexView logits_shape = IndicesOf(context->input(3));
    const int64_t count = values.NumElements();
    TF_RETURN_IF_ERROR(CheckRank(values, "labels.values", 1));
    TF_RETURN_IF_ERROR(CheckRank(indices, "labels.indices", 2));
    if (dense_shape.size() != 2 || logits_shape.size() != 3 ||
        indices.dim_size(1) != 2) {
      return absl::InvalidArgumentError(
          "sparse labels must have rank 2, and the logits rank 3");
    }
    if (indices.dim_size(0) != count) {
      return ToTf(InvalidArgument("labels has ", indices.dim_size(0),
                                  " indices for ", count, " values"));
    }
    const int64_t rows = logits_shape[time_major_ ? 1 : 0];
    TF_RETURN_IF_ERROR(ToTf(CheckBatchSize("labels", dense_shape[0], rows)));
    TF_RETURN_IF_ERROR(ToTf(CheckAxis("labels", rows)));

    tf::Tensor *labels, *label_length;
    TF_RETURN_IF_ERROR(AllocateOutput(context, 1, {rows}, &label_length));
    auto* lengths = static_cast<int64_t*>(label_length->data());
    TF_RETURN_IF_ERROR(
        ToTf(SparseRowLengths(static_cast<const int64_t*>(indices.data()),
                              count, rows, dense_shape[1], lengths)));
    const int64_t width = rows ? *std::max_element(lengths, lengths + rows) : 0;
    TF_RETURN_IF_ERROR(AllocateOutput(context, 0, {rows, width}, &labels));
    if (width == 0) return absl::OkStatus();

    const int64_t size = tf::DataTypeSize(values.dtype());
    const auto* source = static_cast<const char*>(values.data());
    auto* target = static_cast<char*>(labels->data());
    std::memset(target, -1, rows * width * size);
    for (int64_t row = 0; row < rows; source += lengths[row++] * size) {
      std::memcpy(target + row * width * size, source, lengths[row] * size);
    }
    return absl::OkStatus();
  }

  bool time_major_;
};

REGISTER_KERNEL_BUILDER(Name("TfCtcLoss").Device(tf::DEVICE_CPU), LossKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcLossGrad").Device(tf::DEVICE_CPU),
                        LossGradKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcLossHessianProduct").Device(tf::DEVICE_CPU),
                        HessianProductKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcForcedAlign").Device(tf::DEVICE_CPU),
                        ForcedAlignKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcPosteriors").Device(tf::DEVICE_CPU),
                        PosteriorsKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcDenseLabels").Device(tf::DEVICE_CPU),
                        DenseLabelsKernel);

}  // namespace
}  // namespace tf_ctc
