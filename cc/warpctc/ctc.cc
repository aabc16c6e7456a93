#include "cc/warpctc/ctc.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <utility>
#include <vector>

#include "cc/core/arena.h"
#include "cc/cpu/shared_threads.h"
#include "cc/ops/lattice.h"

namespace tf_ctc::warpctc {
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

Status Prepare(const Call& call, ops::Lattice* lattice) {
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
  return lattice->Prepare(
      {FrameLayout::Of(call.dtype, frames, batch, call.classes, true),
       call.activations},
      {IndexView(labels.data(), labels.size()), batch, width,
       IndexView(call.label_lengths, batch)},
      IndexView(call.input_lengths, batch), options);
}

// As in warp-ctc, a row with too few frames costs 0, while a row that needs a
// class of probability 0 keeps its infinite cost. `costs` is on the host.
void ExcuseShortRows(const LossProblem& problem, void* costs) {
  const DType dtype = problem.values.dtype;
  for (int64_t row = 0; row < problem.values.batch; ++row) {
    if (std::isinf(LoadScalar(costs, dtype, row)) &&
        problem.FramesNeeded(row) > problem.lengths[row]) {
      StoreScalar(costs, dtype, row, 0);
    }
  }
}

// Brings the costs from the workspace to where the caller wants them.
Status DeliverCosts(const Call& call, const LossProblem& problem, void* costs) {
  const int64_t bytes = call.batch * SizeOf(call.dtype);
  if constexpr (ops::kWithCuda) {
    if (call.options.loc == CTC_GPU) {
      std::vector<double> on_host(call.batch);
      const cuda::Stream stream = call.options.stream;
      CTC_RETURN_IF_ERROR(
          cuda::CopyAndWait(on_host.data(), costs, bytes, stream));
      ExcuseShortRows(problem, on_host.data());
      return cuda::CopyAndWait(call.costs, on_host.data(), bytes, stream);
    }
  }
  ExcuseShortRows(problem, costs);
  std::memcpy(call.costs, costs, bytes);
  return {};
}

// A device whose memory comes from `arena`.
ops::Device DeviceOf(const Call& call, Arena* arena) {
  ops::Device device;
  device.allocate = [arena](int64_t bytes, void** memory) {
    *memory = arena->Take<char>(bytes);
    return Status();
  };
  if (call.options.loc == CTC_GPU) {
    device.stream = call.options.stream;
  } else {
    device.pool = cpu::SharedThreads(call.options.num_threads);
  }
  return device;
}

struct Buffers {
  Buffers(const LossProblem& problem, Arena* arena)
      : saved(TakeSavedState(problem.values, problem.slots, arena)),
        costs(arena->Take<double>(problem.values.batch)) {}

  SavedState saved;
  void* costs;
};

// The size serves a call with gradients and one without. Either can need more,
// since a GPU solves more rows at once when each takes less room.
Status Measure(const Call& call, int64_t* bytes) {
  Arena arena;
  ops::Device device = DeviceOf(call, &arena);
  device.only_measures = true;
  ops::Lattice lattice(device);
  CTC_RETURN_IF_ERROR(Prepare(call, &lattice));
  const Buffers buffers(lattice.problem(), &arena);
  const Arena before_loss = arena;
  CTC_RETURN_IF_ERROR(lattice.Loss(buffers.saved, buffers.costs));
  const int64_t with_gradients = std::exchange(arena, before_loss).needed();
  CTC_RETURN_IF_ERROR(lattice.Loss(std::nullopt, buffers.costs));
  *bytes = std::max(with_gradients, arena.needed());
  return {};
}

Status Compute(const Call& call, Workspace workspace) {
  Arena arena(workspace);
  const ops::Device device = DeviceOf(call, &arena);
  ops::Lattice lattice(device);
  CTC_RETURN_IF_ERROR(Prepare(call, &lattice));
  const auto [saved, costs] = Buffers(lattice.problem(), &arena);
  if (call.gradients) {
    CTC_RETURN_IF_ERROR(lattice.Loss(saved, costs));
    CTC_RETURN_IF_ERROR(lattice.Gradient({saved.posteriors, saved.normalizers},
                                         nullptr, call.gradients));
  } else {
    CTC_RETURN_IF_ERROR(lattice.Loss(std::nullopt, costs));
  }
  return DeliverCosts(call, lattice.problem(), costs);
}

Status Run(const Call& call) {
  if (!call.workspace_bytes &&
      !(call.activations && call.costs && call.workspace)) {
    return InvalidArgument("a null pointer");
  }
  // C allows any int in an enum.
  const int location = static_cast<int>(call.options.loc);
  if (location != CTC_CPU && location != CTC_GPU)
    return InvalidArgument("no such location");
  // The interface does not pass a workspace's size, so it is measured again.
  int64_t bytes;
  CTC_RETURN_IF_ERROR(Measure(call, &bytes));
  if (!call.workspace_bytes) return Compute(call, {call.workspace, bytes});
  *call.workspace_bytes = bytes;
  return {};
}

ctcStatus_t Answer(const Call& call) try {
  const Status status = CatchOutOfMemory([&] { return Run(call); });
  if (status.ok()) return CTC_STATUS_SUCCESS;
  if (status.code == Status::Code::kInvalidArgument)
    return CTC_STATUS_INVALID_VALUE;
  if (status.code == Status::Code::kResourceExhausted)
    return CTC_STATUS_MEMOPS_FAILED;
  std::fprintf(stderr, "libwarpctc: %s\n", status.message.c_str());
  return CTC_STATUS_EXECUTION_FAILED;
} catch (...) {
  return CTC_STATUS_UNKNOWN_ERROR;
}

}  // namespace
}  // namespace tf_ctc::warpctc

using tf_ctc::DType;
using tf_ctc::warpctc::Answer;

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
