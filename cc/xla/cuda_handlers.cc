#ifdef CTC_WITH_CUDA

#include "cc/cuda/loss.h"
#include "cc/xla/arguments.h"
#include "cc/xla/handlers.h"

#ifdef CTC_CUDA_EMULATED
#include "emulated_ffi.h"
#else
using StreamContext = xla::ffi::PlatformStream<tf_ctc::cuda::Stream>;
using Scratch = xla::ffi::ScratchAllocator;
#endif

namespace tf_ctc::xla_ffi {
namespace {

struct CudaCall : LossCall {
  // XLA frees the memory in stream order, so it outlasts the kernels.
  Status Allocate(int64_t bytes, void** workspace) const {
    *workspace = scratch->Allocate(bytes).value_or(nullptr);
    return *workspace ? Status() : OutOfMemory();
  }

  cuda::Stream stream;
  Scratch* scratch;
};

using Body = Status(const CudaCall&, const ffi::RemainingArgs&,
                    const ffi::RemainingRets&);

template <Body kBody>
ffi::Error Handle(cuda::Stream stream, Scratch scratch,
                  ffi::RemainingArgs arguments, ffi::RemainingRets results,
                  ffi::Dictionary attributes) {
  return Guarded([&] {
    CudaCall call = {{}, stream, &scratch};
    CTC_RETURN_IF_ERROR(ReadLossCall(arguments, attributes, &call));
    return kBody(call, arguments, results);
  });
}

Status Loss(const CudaCall& call, const ffi::RemainingArgs&,
            const ffi::RemainingRets& results) {
  const Saving saving =
      call.for_gradient ? Saving::kForGradient : Saving::kNothing;
  void *losses, *workspace;
  SavedState saved;
  CTC_RETURN_IF_ERROR(ReadLossResults(call, results, &losses, &saved));
  CTC_RETURN_IF_ERROR(
      call.Allocate(cuda::LossWorkspaceBytes(call, saving), &workspace));
  return cuda::Loss(call, saving, saved, losses, workspace, call.stream);
}

Status LossGrad(const CudaCall& call, const ffi::RemainingArgs& arguments,
                const ffi::RemainingRets& results) {
  const void* upstream;
  ConstSavedState saved;
  void *gradient, *workspace;
  CTC_RETURN_IF_ERROR(ReadGradientInputs(call, arguments, &upstream, &saved));
  CTC_RETURN_IF_ERROR(ReadFramesResult(call, results, &gradient));
  CTC_RETURN_IF_ERROR(
      call.Allocate(cuda::GradientWorkspaceBytes(call), &workspace));
  return cuda::LossGradient(call, saved, upstream, gradient, workspace,
                            call.stream);
}

Status Posteriors(const CudaCall& call, const ffi::RemainingArgs&,
                  const ffi::RemainingRets& results) {
  void *posteriors, *workspace;
  CTC_RETURN_IF_ERROR(ReadFramesResult(call, results, &posteriors));
  CTC_RETURN_IF_ERROR(
      call.Allocate(cuda::PosteriorsWorkspaceBytes(call), &workspace));
  return cuda::Posteriors(call, posteriors, workspace, call.stream);
}

auto Binding() {
  return ffi::Ffi::Bind()
      .Ctx<StreamContext>()
      .Ctx<Scratch>()
      .RemainingArgs()
      .RemainingRets()
      .Attrs();
}

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(TfCtcLossCuda, Handle<Loss>, Binding());
XLA_FFI_DEFINE_HANDLER_SYMBOL(TfCtcLossGradCuda, Handle<LossGrad>, Binding());
XLA_FFI_DEFINE_HANDLER_SYMBOL(TfCtcPosteriorsCuda, Handle<Posteriors>,
                              Binding());

}  // namespace tf_ctc::xla_ffi

#endif  // CTC_WITH_CUDA
