#include <memory>
#include <vector>

#include "cc/cpu/lattice/loss.h"
#include "cc/xla/arguments.h"
#include "cc/xla/handlers.h"

namespace tf_ctc::xla_ffi {
namespace {

struct CpuCall : LossCall {
  LossProblem problem;
  cpu::ThreadPool pool;
};

using Body = Status(const CpuCall&, const ffi::RemainingArgs&,
                    const ffi::RemainingRets&);

template <Body kBody>
ffi::Error Handle(ffi::ThreadPool threads, ffi::RemainingArgs arguments,
                  ffi::RemainingRets results, ffi::Dictionary attributes) {
  return Guarded([&] {
    CpuCall call;
    CTC_RETURN_IF_ERROR(ReadLossCall(arguments, attributes, &call));
    CTC_RETURN_IF_ERROR(CheckLoss(call.logits, call.labels, call.logit_length,
                                  call.options, &call.problem));
    call.pool = {
        static_cast<int>(threads.num_threads()),
        [&](std::function<void()> work) { threads.Schedule(std::move(work)); }};
    return kBody(call, arguments, results);
  });
}

Status Loss(const CpuCall& call, const ffi::RemainingArgs&,
            const ffi::RemainingRets& results) {
  void* output;
  SavedState saved;
  CTC_RETURN_IF_ERROR(ReadLossResults(call, results, &output, &saved));
  const cpu::LossPlan plan(call.problem, call.pool);
  const std::unique_ptr<char[]> workspace(new char[plan.workspace_bytes()]);
  std::vector<double> losses(call.logits.batch);
  plan.Run(call.for_gradient ? Saving::kForGradient : Saving::kNothing, saved,
           workspace.get(), losses.data());
  return StoreLosses(call.problem, losses.data(), output);
}

Status LossGrad(const CpuCall& call, const ffi::RemainingArgs& arguments,
                const ffi::RemainingRets& results) {
  const void* upstream;
  ConstSavedState saved;
  void* gradient;
  CTC_RETURN_IF_ERROR(ReadGradientInputs(call, arguments, &upstream, &saved));
  CTC_RETURN_IF_ERROR(ReadFramesResult(call, results, &gradient));
  cpu::LossGradient(call.problem, saved, upstream, call.pool, gradient);
  return {};
}

Status HessianProduct(const CpuCall& call, const ffi::RemainingArgs& arguments,
                      const ffi::RemainingRets& results) {
  const void *upstream, *direction;
  ConstSavedState saved;
  void* product;
  CTC_RETURN_IF_ERROR(ReadGradientInputs(call, arguments, &upstream, &saved));
  CTC_RETURN_IF_ERROR(ReadDirection(call, arguments, &direction));
  CTC_RETURN_IF_ERROR(ReadFramesResult(call, results, &product));
  const cpu::LossPlan plan(call.problem, call.pool, {/*for_hessian=*/true});
  const std::unique_ptr<char[]> workspace(
      new char[plan.workspace_bytes_with_state()]);
  plan.HessianProduct(saved.normalizers, upstream, direction, workspace.get(),
                      product);
  return {};
}

Status Posteriors(const CpuCall& call, const ffi::RemainingArgs&,
                  const ffi::RemainingRets& results) {
  void* posteriors;
  CTC_RETURN_IF_ERROR(ReadFramesResult(call, results, &posteriors));
  const cpu::LossPlan plan(call.problem, call.pool);
  const std::unique_ptr<char[]> workspace(
      new char[plan.workspace_bytes_with_state()]);
  plan.Posteriors(workspace.get(), posteriors);
  return {};
}

auto Binding() {
  return ffi::Ffi::Bind()
      .Ctx<ffi::ThreadPool>()
      .RemainingArgs()
      .RemainingRets()
      .Attrs();
}

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(TfCtcLossCpu, Handle<Loss>, Binding());
XLA_FFI_DEFINE_HANDLER_SYMBOL(TfCtcLossGradCpu, Handle<LossGrad>, Binding());
XLA_FFI_DEFINE_HANDLER_SYMBOL(TfCtcLossHessianProductCpu,
                              Handle<HessianProduct>, Binding());
XLA_FFI_DEFINE_HANDLER_SYMBOL(TfCtcPosteriorsCpu, Handle<Posteriors>,
                              Binding());

}  // namespace tf_ctc::xla_ffi
