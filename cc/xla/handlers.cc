#include "cc/xla/handlers.h"

#include <algorithm>
#include <vector>

#include "cc/cpu/page_cache.h"
#include "cc/ops/lattice.h"
#include "cc/xla/arguments.h"

#if defined(CTC_CUDA_EMULATED)
#include "emulated_ffi.h"
#elif defined(CTC_WITH_CUDA)
using StreamContext = xla::ffi::PlatformStream<tf_ctc::cuda::Stream>;
#endif

namespace tf_ctc::xla_ffi {
namespace {

// Finds an operation's own buffers in the call, and runs it.
using Body = Status(const Call&, const ops::Device&);

template <Status kOperation(const Call&, const ops::Lattice&)>
Status OnLattice(const Call& call, const ops::Device& device) {
  const LossInputs& inputs = call.inputs;
  ops::Lattice lattice(device);
  CTC_RETURN_IF_ERROR(lattice.Prepare(inputs.logits, inputs.labels,
                                      inputs.logit_length, inputs.options));
  return kOperation(call, lattice);
}

Status Loss(const Call& call, const ops::Lattice& lattice) {
  void* losses;
  SavedState saved;
  CTC_RETURN_IF_ERROR(call.GetLossResults(&losses, &saved));
  return lattice.Loss(call.for_gradient ? std::optional(saved) : std::nullopt,
                      losses);
}

Status LossGrad(const Call& call, const ops::Lattice& lattice) {
  const void* upstream;
  ConstSavedState saved;
  void* gradient;
  CTC_RETURN_IF_ERROR(call.GetGradientInputs(&upstream, &saved));
  CTC_RETURN_IF_ERROR(call.GetFramesResult(&gradient));
  return lattice.Gradient(saved, upstream, gradient);
}

Status HessianProduct(const Call& call, const ops::Lattice& lattice) {
  const void *upstream, *direction;
  ConstSavedState saved;
  void* product;
  CTC_RETURN_IF_ERROR(call.GetGradientInputs(&upstream, &saved));
  CTC_RETURN_IF_ERROR(call.GetDirection(&direction));
  CTC_RETURN_IF_ERROR(call.GetFramesResult(&product));
  return lattice.HessianProduct(saved, upstream, direction, product);
}

Status Posteriors(const Call& call, const ops::Lattice& lattice) {
  void* posteriors;
  CTC_RETURN_IF_ERROR(call.GetFramesResult(&posteriors));
  return lattice.Posteriors(posteriors);
}

Status CountErrors(const Call& call, const ops::Device& device) {
  int32_t *edits, *reference_lengths;
  CTC_RETURN_IF_ERROR(call.GetCounts(0, &edits));
  CTC_RETURN_IF_ERROR(call.GetCounts(1, &reference_lengths));
  return ops::CountErrors(device, call.inputs, call.error_options, edits,
                          reference_lengths);
}

ffi::Error Run(Body body, const ops::Device& device, Call call,
               const ffi::Dictionary& attributes) {
  const Status status = CatchOutOfMemory([&] {
    CTC_RETURN_IF_ERROR(call.Read(attributes));
    return body(call, device);
  });
  if (status.ok()) return ffi::Error::Success();
  return {static_cast<ffi::ErrorCode>(status.code), status.message};
}

template <Body kBody>
ffi::Error OnCpu(ffi::ThreadPool threads, ffi::RemainingArgs arguments,
                 ffi::RemainingRets results, ffi::Dictionary attributes) {
  std::vector<cpu::CachedPages> workspaces;
  ops::Device device;
  device.allocate = [&](int64_t bytes, void** memory) {
    *memory = workspaces.emplace_back(cpu::TakePages(bytes)).get();
    return *memory ? Status() : OutOfMemory();
  };
  device.pool = {
      static_cast<int>(threads.num_threads()),
      [&](std::function<void()> work) { threads.Schedule(std::move(work)); }};
  return Run(kBody, device, {arguments, results}, attributes);
}

// When a handler is registered, XLA asks it for its version and its traits.
// The answer of XLA's own headers would be refused by an older XLA than theirs,
// and so would that XLA's question by them. One build has to serve several
// releases of TensorFlow and JAX, and the handlers use only what every version
// since 0.1 has. So this answers with the newest version that both sides know.
// It returns false for any other call.
bool AnswerMetadataQuery(const XLA_FFI_CallFrame& frame,
                         XLA_FFI_Handler_Traits traits) {
  auto* const extension = frame.extension_start;
  if (!extension || extension->type != XLA_FFI_Extension_Metadata) return false;
  XLA_FFI_Metadata& answer =
      *reinterpret_cast<XLA_FFI_Metadata_Extension*>(extension)->metadata;
  // An XLA of version 0.1 asks without saying which it is.
  const int theirs = frame.api ? frame.api->api_version.minor_version : 1;
  answer.api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, nullptr,
                        XLA_FFI_API_MAJOR, std::min(XLA_FFI_API_MINOR, theirs)};
  answer.traits = traits;
  return true;
}

}  // namespace

// Defines the handler `name`, which calls `function` with a `Context` first.
#define CTC_HANDLER(name, function, Context, traits)         \
  extern "C" XLA_FFI_Error* name(XLA_FFI_CallFrame* frame) { \
    if (AnswerMetadataQuery(*frame, traits)) return nullptr; \
    XLA_FFI_DEFINE_HANDLER(handler, function,                \
                           ffi::Ffi::Bind()                  \
                               .Ctx<Context>()               \
                               .RemainingArgs()              \
                               .RemainingRets()              \
                               .Attrs());                    \
    return (*handler)(frame);                                \
  }

#define CTC_CPU_HANDLER(name, body) \
  CTC_HANDLER(name, OnCpu<body>, ffi::ThreadPool, 0)

CTC_CPU_HANDLER(TfCtcLossCpu, OnLattice<Loss>)
CTC_CPU_HANDLER(TfCtcLossGradCpu, OnLattice<LossGrad>)
CTC_CPU_HANDLER(TfCtcLossHessianProductCpu, OnLattice<HessianProduct>)
CTC_CPU_HANDLER(TfCtcPosteriorsCpu, OnLattice<Posteriors>)
CTC_CPU_HANDLER(TfCtcCountErrorsCpu, CountErrors)

#ifdef CTC_WITH_CUDA
template <Body kBody>
static ffi::Error OnGpu(cuda::Stream stream, ffi::RemainingArgs arguments,
                        ffi::RemainingRets results,
                        ffi::Dictionary attributes) {
  ops::Device device;
  const Call call = {arguments, results};
  device.allocate = [&](int64_t bytes, void** memory) {
    return call.GetWorkspace(bytes, memory);
  };
  device.stream = stream;
  device.labels_on_gpu = true;
  return Run(kBody, device, call, attributes);
}

// These handlers only launch kernels, so XLA may record them in a CUDA graph.
#define CTC_CUDA_HANDLER(name, operation)                       \
  CTC_HANDLER(name, OnGpu<OnLattice<operation>>, StreamContext, \
              XLA_FFI_HANDLER_TRAITS_COMMAND_BUFFER_COMPATIBLE)

CTC_CUDA_HANDLER(TfCtcLossCuda, Loss)
CTC_CUDA_HANDLER(TfCtcLossGradCuda, LossGrad)
CTC_CUDA_HANDLER(TfCtcPosteriorsCuda, Posteriors)
// This one waits for the stream.
CTC_HANDLER(TfCtcCountErrorsCuda, OnGpu<CountErrors>, StreamContext, 0)
#endif

}  // namespace tf_ctc::xla_ffi
