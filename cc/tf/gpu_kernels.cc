// Registers the kernels for a GPU. Labels, lengths and transcripts stay in host
// memory, where the code that the CPU uses checks and writes them.
#ifdef CTC_WITH_CUDA

#include "cc/tf/lattice_kernels.h"
#include "cc/tf/search_kernels.h"
#include "xla/stream_executor/stream.h"

namespace tf_ctc {
namespace {

struct OnGpu {
#ifdef CTC_CUDA_EMULATED
// The tests put these kernels in the place of the CPU's.
#define CTC_ON_GPU Device(tf::DEVICE_CPU).Priority(1)
  static cuda::Stream StreamOf(tf::OpKernelContext*) { return nullptr; }
#else
#define CTC_ON_GPU Device(tf::DEVICE_GPU)
  static cuda::Stream StreamOf(tf::OpKernelContext* context) {
    return static_cast<cuda::Stream>(context->op_device_context()
                                         ->stream()
                                         ->platform_specific_handle()
                                         .stream);
  }
#endif
};

#define CTC_REGISTER_LATTICE(op, operation)                    \
  REGISTER_KERNEL_BUILDER(Name(op)                             \
                              .CTC_ON_GPU.HostMemory("labels") \
                              .HostMemory("label_length")      \
                              .HostMemory("logit_length"),     \
                          LatticeKernel<OnGpu, &LatticeCall::operation>)

#define CTC_REGISTER_DECODER(op, Options)                               \
  REGISTER_KERNEL_BUILDER(Name(op)                                      \
                              .CTC_ON_GPU.HostMemory("sequence_length") \
                              .HostMemory("indices")                    \
                              .HostMemory("values")                     \
                              .HostMemory("dense_shape")                \
                              .HostMemory("scores"),                    \
                          DecoderKernel<OnGpu, Options>)

CTC_REGISTER_LATTICE("TfCtcLoss", Loss);
CTC_REGISTER_LATTICE("TfCtcLossGrad", Gradient);
CTC_REGISTER_LATTICE("TfCtcPosteriors", Posteriors);
CTC_REGISTER_LATTICE("TfCtcForcedAlign", Align);
CTC_REGISTER_DECODER("TfCtcGreedyDecoder", GreedyOptions);
CTC_REGISTER_DECODER("TfCtcBeamSearchDecoder", BeamOptions);
REGISTER_KERNEL_BUILDER(Name("TfCtcCountErrors")
                            .CTC_ON_GPU.HostMemory("labels")
                            .HostMemory("logit_length")
                            .HostMemory("edits")
                            .HostMemory("reference_length"),
                        CountErrorsKernel<OnGpu>);

}  // namespace
}  // namespace tf_ctc

#endif  // CTC_WITH_CUDA
