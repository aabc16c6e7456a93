// CPU kernels for the decoders.

#include "cc/cpu/search/greedy.h"
#include "cc/cpu/search/label_search.h"
#include "cc/tf/decoder_arguments.h"

namespace tf_ctc {
namespace {

class GreedyDecoderKernel : public GreedyKernelBase {
  using GreedyKernelBase::GreedyKernelBase;

  absl::Status Run(tf::OpKernelContext* context) const override {
    Emissions emissions;
    TF_RETURN_IF_ERROR(GetEmissions(context, &emissions));
    return SetOutputs(
        context, cpu::DecodeGreedy(emissions, options_, IntraOpPool(context)));
  }
};

class BeamSearchDecoderKernel : public BeamKernelBase {
  using BeamKernelBase::BeamKernelBase;

  absl::Status Run(tf::OpKernelContext* context) const override {
    Emissions emissions;
    TF_RETURN_IF_ERROR(GetEmissions(context, &emissions));
    return SetOutputs(
        context, cpu::DecodeBeam(emissions, options_, IntraOpPool(context)));
  }
};

REGISTER_KERNEL_BUILDER(Name("TfCtcGreedyDecoder").Device(tf::DEVICE_CPU),
                        GreedyDecoderKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcBeamSearchDecoder").Device(tf::DEVICE_CPU),
                        BeamSearchDecoderKernel);

}  // namespace
}  // namespace tf_ctc
