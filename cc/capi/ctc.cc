#include "cc/capi/ctc.h"

#include <algorithm>
#include <cstdio>
#include <new>
#include <vector>

#include "cc/capi/threads.h"
#include "cc/core/arena.h"
#include "cc/cpu/lattice/loss.h"

#ifdef CTC_WITH_CUDA
#include "cc/cuda/loss.h"
#endif

namespace tf_ctc::capi {
namespace {

struct Call {
  DType dtype;
  const int* label_lengths;
  const int* input_lengths;
  int classes;
  int batch;
  ctcOptions options;
  // Without a workspace, the call only measures one.
  size_t* workspace_bytes = nullptr;
  const void* activations = nullptr;
  void* gradients = nullptr;
  const int* flat_labels = nullptr;
  void* costs = nullptr;
  void* workspace = nullptr;
};

Status MakeProblem(const Call& call, LossProblem* problem) {
  const int batch = call.batch;
  if (!call.label_lengths || !call.input_lengths || batch < 1 ||
      call.options.blank_label < 0 ||
      *std::min_element(call.label_lengths, call.label_lengths + batch) < 0) {
    return InvalidArgument("bad sizes");
  }
  const int frames =
      *std::max_element(call.input_lengths, call.input_lengths + batch);
  const int64_t width =
      *std::max_element(call.label_lengths, call.label_lengths + batch);
  if (call.workspace && width > 0 && !call.flat_labels)
    return InvalidArgument("no labels");
  // Any valid label serves for measuring.
  std::vector<int32_t> labels(batch * width, call.options.blank_label == 0);
  const int* source = call.flat_labels;
  for (int row = 0; source && row < batch;
       source += call.label_lengths[row++]) {
    std::copy_n(source, call.label_lengths[row], labels.begin() + row * width);
  }
  LossOptions options;
  options.blank_index = call.options.blank_label;
  options.on_infeasible = OnInfeasible::kZero;
  return CheckLoss(
      {FrameLayout::Of(call.dtype, frames, batch, call.classes, true),
       call.activations},
      {IndexView(labels.data(), labels.size()), batch, width,
       IndexView(call.label_lengths, batch)},
      IndexView(call.input_lengths, batch), options, problem);
}

Status RunOnCpu(const Call& call, const LossProblem& problem, Saving saving,
                SavedState saved, Arena* arena) {
  const cpu::ThreadPool pool = SharedThreads(call.options.num_threads);
  const cpu::LossPlan plan(problem, pool);
  double* losses = arena->Take<double>(call.batch);
  void* workspace = arena->Take<char>(plan.workspace_bytes());
  if (!call.workspace) return {};
  plan.Run(saving, saved, workspace, losses);
  if (call.gradients)
    cpu::LossGradient(problem, {saved.posteriors, saved.normalizers}, nullptr,
                      pool, call.gradients);
  return StoreLosses(problem, losses, call.costs);
}

#ifdef CTC_WITH_CUDA
Status RunOnGpu(const Call& call, const LossProblem& problem, Saving saving,
                SavedState saved, Arena* arena) {
  LossInputs inputs = cuda::ShapesOf(problem);
  const int64_t cost_bytes = call.batch * SizeOf(call.dtype);
  void* labels = arena->Take<char>(cuda::UploadBytes(problem));
  void* costs = arena->Take<char>(cost_bytes);
  void* workspace = arena->Take<char>(cuda::LossWorkspaceBytes(inputs, saving));
  if (!call.workspace) return {};
  const cuda::Stream stream = call.options.stream;
  CTC_RETURN_IF_ERROR(cuda::Upload(problem, labels, stream, &inputs));
  CTC_RETURN_IF_ERROR(
      cuda::Loss(inputs, saving, saved, costs, workspace, stream));
  if (call.gradients) {
    CTC_RETURN_IF_ERROR(
        cuda::LossGradient(inputs, {saved.posteriors, saved.normalizers},
                           nullptr, call.gradients, workspace, stream));
  }
  return cuda::CopyAndWait(call.costs, costs, cost_bytes, stream);
}
#else
Status RunOnGpu(const Call&, const LossProblem&, Saving, SavedState, Arena*) {
  return {Status::Code::kInternal, "this library was built without CUDA"};
}
#endif

Status Run(const Call& call) {
  if (!call.workspace_bytes &&
      !(call.activations && call.costs && call.workspace)) {
    return InvalidArgument("a null pointer");
  }
  // C allows any int in an enum.
  const int location = static_cast<int>(call.options.loc);
  if (location != CTC_CPU && location != CTC_GPU)
    return InvalidArgument("no such location");
  LossProblem problem;
  CTC_RETURN_IF_ERROR(MakeProblem(call, &problem));
  Arena arena(call.workspace);
  const SavedState saved =
      TakeSavedState(problem.values, problem.slots, &arena);
  const Saving saving = call.gradients || call.workspace_bytes
                            ? Saving::kForGradient
                            : Saving::kNothing;
  CTC_RETURN_IF_ERROR((location == CTC_CPU ? RunOnCpu : RunOnGpu)(
      call, problem, saving, saved, &arena));
  if (call.workspace_bytes) *call.workspace_bytes = arena.needed();
  return {};
}

ctcStatus_t Answer(const Call& call) try {
  const Status status = Run(call);
  if (status.ok()) return CTC_STATUS_SUCCESS;
  if (status.code == Status::Code::kInvalidArgument)
    return CTC_STATUS_INVALID_VALUE;
  if (status.code == Status::Code::kResourceExhausted)
    return CTC_STATUS_MEMOPS_FAILED;
  std::fprintf(stderr, "libwarpctc: %s\n", status.message.c_str());
  return CTC_STATUS_EXECUTION_FAILED;
} catch (const std::bad_alloc&) {
  return CTC_STATUS_MEMOPS_FAILED;
} catch (...) {
  return CTC_STATUS_UNKNOWN_ERROR;
}

}  // namespace
}  // namespace tf_ctc::capi

using tf_ctc::DType;
using tf_ctc::capi::Answer;

int get_warpctc_version() { return 2; }

const char* ctcGetStatusString(ctcStatus_t status) {
  switch (status) {
    case CTC_STATUS_SUCCESS:
      return "no error";
    case CTC_STATUS_MEMOPS_FAILED:
      return "out of memory";
    case CTC_STATUS_INVALID_VALUE:
      return "invalid value";
    case CTC_STATUS_EXECUTION_FAILED:
      return "execution failed";
    default:
      return "unknown error";
  }
}

ctcStatus_t get_workspace_size(const int* label_lengths,
                               const int* input_lengths, int alphabet_size,
                               int minibatch, ctcOptions options,
                               size_t* size_bytes) {
  return Answer({DType::kFloat32, label_lengths, input_lengths, alphabet_size,
                 minibatch, options, size_bytes});
}

ctcStatus_t get_workspace_size_double(const int* label_lengths,
                                      const int* input_lengths,
                                      int alphabet_size, int minibatch,
                                      ctcOptions options, size_t* size_bytes) {
  return Answer({DType::kFloat64, label_lengths, input_lengths, alphabet_size,
                 minibatch, options, size_bytes});
}

ctcStatus_t compute_ctc_loss(const float* activations, float* gradients,
                             const int* flat_labels, const int* label_lengths,
                             const int* input_lengths, int alphabet_size,
                             int minibatch, float* costs, void* workspace,
                             ctcOptions options) {
  return Answer({DType::kFloat32, label_lengths, input_lengths, alphabet_size,
                 minibatch, options, nullptr, activations, gradients,
                 flat_labels, costs, workspace});
}

ctcStatus_t compute_ctc_loss_double(const double* activations,
                                    double* gradients, const int* flat_labels,
                                    const int* label_lengths,
                                    const int* input_lengths, int alphabet_size,
                                    int minibatch, double* costs,
                                    void* workspace, ctcOptions options) {
  return Answer({DType::kFloat64, label_lengths, input_lengths, alphabet_size,
                 minibatch, options, nullptr, activations, gradients,
                 flat_labels, costs, workspace});
}
