// GPU kernels. Labels, lengths and transcripts stay in host memory, where they
// are checked and written by the code that the CPU kernels use.
#ifdef CTC_WITH_CUDA

#include <vector>

#include "cc/cpu/search/label_search.h"
#include "cc/cuda/align.h"
#include "cc/cuda/decoders.h"
#include "cc/cuda/loss.h"
#include "cc/tf/decoder_arguments.h"
#include "cc/tf/loss_arguments.h"
#include "xla/stream_executor/stream.h"

namespace tf_ctc {
namespace {

#ifdef CTC_CUDA_EMULATED
// The tests put these kernels in the place of the CPU's.
#define CTC_ON_GPU Device(tf::DEVICE_CPU).Priority(1)
cuda::Stream StreamOf(tf::OpKernelContext*) { return nullptr; }
#else
#define CTC_ON_GPU Device(tf::DEVICE_GPU)
cuda::Stream StreamOf(tf::OpKernelContext* context) {
  return static_cast<cuda::Stream>(context->op_device_context()
                                       ->stream()
                                       ->platform_specific_handle()
                                       .stream);
}
#endif

class GpuLatticeKernel : public LatticeKernel {
 public:
  using LatticeKernel::LatticeKernel;

 private:
  absl::Status Run(tf::OpKernelContext* context) const final {
    LossProblem problem;
    TF_RETURN_IF_ERROR(GetProblem(context, &problem));
    tf::Tensor labels;
    TF_RETURN_IF_ERROR(
        AllocateWorkspace(context, cuda::UploadBytes(problem), &labels));
    LossInputs inputs;
    TF_RETURN_IF_ERROR(
        ToTf(cuda::Upload(problem, labels.data(), StreamOf(context), &inputs)));
    return Launch(context, problem, inputs);
  }

  virtual absl::Status Launch(tf::OpKernelContext* context,
                              const LossProblem& problem,
                              const LossInputs& inputs) const = 0;
};

class GpuLossKernel : public GpuLatticeKernel {
  using GpuLatticeKernel::GpuLatticeKernel;

  absl::Status Launch(tf::OpKernelContext* context, const LossProblem& problem,
                      const LossInputs& inputs) const override {
    TF_RETURN_IF_ERROR(ToTf(ReportShortRows(problem)));
    std::optional<SavedState> saved;
    TF_RETURN_IF_ERROR(AllocateSaved(context, problem, &saved));
    const Saving saving = saved ? Saving::kForGradient : Saving::kNothing;
    tf::Tensor workspace;
    TF_RETURN_IF_ERROR(AllocateWorkspace(
        context, cuda::LossWorkspaceBytes(inputs, saving), &workspace));
    tf::Tensor* loss;
    TF_RETURN_IF_ERROR(
        context->allocate_output(0, {problem.values.batch}, &loss));
    return ToTf(cuda::Loss(inputs, saving, saved.value_or(SavedState()),
                           loss->data(), workspace.data(), StreamOf(context)));
  }
};

class GpuLossGradKernel : public GpuLatticeKernel {
  using GpuLatticeKernel::GpuLatticeKernel;

  absl::Status Launch(tf::OpKernelContext* context, const LossProblem& problem,
                      const LossInputs& inputs) const override {
    const void* upstream;
    ConstSavedState saved;
    TF_RETURN_IF_ERROR(GetGradientInputs(context, problem, &upstream, &saved));
    tf::Tensor workspace;
    TF_RETURN_IF_ERROR(AllocateWorkspace(
        context, cuda::GradientWorkspaceBytes(inputs), &workspace));
    tf::Tensor* output;
    TF_RETURN_IF_ERROR(
        context->allocate_output(0, context->input(0).shape(), &output));
    return ToTf(cuda::LossGradient(inputs, saved, upstream, output->data(),
                                   workspace.data(), StreamOf(context)));
  }
};

class GpuPosteriorsKernel : public GpuLatticeKernel {
  using GpuLatticeKernel::GpuLatticeKernel;

  absl::Status Launch(tf::OpKernelContext* context, const LossProblem&,
                      const LossInputs& inputs) const override {
    tf::Tensor workspace;
    TF_RETURN_IF_ERROR(AllocateWorkspace(
        context, cuda::PosteriorsWorkspaceBytes(inputs), &workspace));
    tf::Tensor* output;
    TF_RETURN_IF_ERROR(
        context->allocate_output(0, context->input(0).shape(), &output));
    return ToTf(cuda::Posteriors(inputs, output->data(), workspace.data(),
                                 StreamOf(context)));
  }
};

class GpuForcedAlignKernel : public GpuLatticeKernel {
  using GpuLatticeKernel::GpuLatticeKernel;

  absl::Status Launch(tf::OpKernelContext* context, const LossProblem& problem,
                      const LossInputs& inputs) const override {
    AlignmentOutputs outputs;
    TF_RETURN_IF_ERROR(AllocateAlignment(context, problem, &outputs));
    tf::Tensor workspace;
    TF_RETURN_IF_ERROR(AllocateWorkspace(
        context, cuda::AlignWorkspaceBytes(inputs), &workspace));
    return ToTf(
        cuda::Align(inputs, outputs, workspace.data(), StreamOf(context)));
  }
};

class GpuGreedyKernel : public GreedyKernelBase {
  using GreedyKernelBase::GreedyKernelBase;

  absl::Status Run(tf::OpKernelContext* context) const override {
    Emissions emissions;
    TF_RETURN_IF_ERROR(GetEmissions(context, &emissions));
    tf::Tensor workspace;
    TF_RETURN_IF_ERROR(AllocateWorkspace(
        context, cuda::GreedyWorkspaceBytes(emissions.values), &workspace));
    std::vector<Hypothesis> results;
    TF_RETURN_IF_ERROR(ToTf(cuda::DecodeGreedy(
        emissions, options_, workspace.data(), StreamOf(context), &results)));
    return SetOutputs(context, results);
  }
};

class GpuBeamKernel : public BeamKernelBase {
  using BeamKernelBase::BeamKernelBase;

  absl::Status Run(tf::OpKernelContext* context) const override {
    Emissions emissions;
    TF_RETURN_IF_ERROR(GetEmissions(context, &emissions));
    if (options_.beam_width > cuda::kMaxDeviceBeamWidth) {
      std::vector<char> copy(emissions.values.bytes());
      TF_RETURN_IF_ERROR(ToTf(cuda::CopyAndWait(
          copy.data(), emissions.values.data, copy.size(), StreamOf(context))));
      emissions.values.data = copy.data();
      return SetOutputs(
          context, cpu::DecodeBeam(emissions, options_, IntraOpPool(context)));
    }
    tf::Tensor workspace;
    TF_RETURN_IF_ERROR(AllocateWorkspace(
        context, cuda::BeamWorkspaceBytes(emissions.values, options_),
        &workspace));
    std::vector<Hypothesis> results;
    TF_RETURN_IF_ERROR(ToTf(cuda::DecodeBeam(
        emissions, options_, workspace.data(), StreamOf(context), &results)));
    return SetOutputs(context, results);
  }
};

#define CTC_REGISTER_LATTICE(op, kernel)                       \
  REGISTER_KERNEL_BUILDER(Name(op)                             \
                              .CTC_ON_GPU.HostMemory("labels") \
                              .HostMemory("label_length")      \
                              .HostMemory("logit_length"),     \
                          kernel)

#define CTC_REGISTER_DECODER(op, kernel)                                \
  REGISTER_KERNEL_BUILDER(Name(op)                                      \
                              .CTC_ON_GPU.HostMemory("sequence_length") \
                              .HostMemory("indices")                    \
                              .HostMemory("values")                     \
                              .HostMemory("dense_shape")                \
                              .HostMemory("scores"),                    \
                          kernel)

CTC_REGISTER_LATTICE("TfCtcLoss", GpuLossKernel);
CTC_REGISTER_LATTICE("TfCtcLossGrad", GpuLossGradKernel);
CTC_REGISTER_LATTICE("TfCtcPosteriors", GpuPosteriorsKernel);
CTC_REGISTER_LATTICE("TfCtcForcedAlign", GpuForcedAlignKernel);
CTC_REGISTER_DECODER("TfCtcGreedyDecoder", GpuGreedyKernel);
CTC_REGISTER_DECODER("TfCtcBeamSearchDecoder", GpuBeamKernel);

}  // namespace
}  // namespace tf_ctc

#endif  // CTC_WITH_CUDA
