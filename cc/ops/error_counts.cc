#include "cc/ops/error_counts.h"

#include <algorithm>
#include <vector>

#include "cc/core/span.h"
#include "cc/cuda/decoders.h"
#include "cc/labels/error_counts.h"
#include "cc/ops/search.h"

namespace tf_ctc::ops {
namespace {

// Copies to or from the memory that the labels are in.
Status CopyBesideLabels(const Device& device, void* target, const void* source,
                        int64_t bytes) {
  if constexpr (kWithCuda) {
    if (device.labels_on_gpu)
      return cuda::CopyAndWait(target, source, bytes, *device.stream);
  }
  std::copy_n(static_cast<const char*>(source), bytes,
              static_cast<char*>(target));
  return {};
}

// Points `view` at a copy of itself on the host, which `memory` holds.
Status Fetch(const Device& device, IndexView* view, std::vector<char>* memory) {
  memory->resize(view->bytes());
  const void* source = view->data();
  *view = view->MovedTo(memory->data());
  return CopyBesideLabels(device, memory->data(), source, memory->size());
}

}  // namespace

Status CountErrors(const Device& device, const LossInputs& inputs,
                   const ErrorOptions& options, int32_t* edits,
                   int32_t* reference_lengths) {
  const int64_t batch = inputs.logits.batch, width = inputs.labels.width;
  ErrorUnit unit;
  CTC_RETURN_IF_ERROR(Parse(options.unit, &unit));
  const std::vector<std::string_view> spellings =
      UnpackStrings(options.spellings);
  const bool spells = unit != ErrorUnit::kLabel;
  const int64_t tokens = spells ? spellings.size() : kMaxAxis;
  if (spells) CTC_RETURN_IF_ERROR(CheckRow(inputs.logits, tokens));
  CTC_RETURN_IF_ERROR(CheckBatchSize("y_true", inputs.labels.rows, batch));

  IndexView labels = inputs.labels.values, lengths = inputs.logit_length;
  std::vector<char> label_memory, length_memory;
  CTC_RETURN_IF_ERROR(Fetch(device, &labels, &label_memory));
  CTC_RETURN_IF_ERROR(Fetch(device, &lengths, &length_memory));
  Emissions emissions;
  CTC_RETURN_IF_ERROR(CheckEmissions(inputs.logits, lengths, "lengths",
                                     inputs.options.blank_index, &emissions));
  std::vector<std::vector<int32_t>> references(batch);
  for (int64_t i = 0; i < batch * width; ++i) {
    if (labels[i] >= tokens) {
      return InvalidArgument("the label ", labels[i], " is past the ", tokens,
                             " tokens");
    }
    if (labels[i] >= 0 && labels[i] != emissions.blank)
      references[i / width].push_back(labels[i]);
  }

  std::vector<Hypothesis> guesses;
  CTC_RETURN_IF_ERROR(Decode(device, emissions, GreedyOptions(), &guesses));
  std::vector<int32_t> found_edits(batch), found_lengths(batch);
  const double cells = double(batch) * width * inputs.logits.frames;
  cpu::ParallelFor(device.pool, cpu::WorkersFor(device.pool, cells), batch,
                   [&](int64_t row, int) {
                     const ErrorCount count = tf_ctc::CountErrors(
                         guesses[row].labels, references[row], unit, spellings);
                     found_edits[row] = count.edits;
                     found_lengths[row] = count.reference_length;
                   });
  const int64_t bytes = batch * sizeof(int32_t);
  CTC_RETURN_IF_ERROR(
      CopyBesideLabels(device, edits, found_edits.data(), bytes));
  return CopyBesideLabels(device, reference_lengths, found_lengths.data(),
                          bytes);
}

int64_t GpuErrorWorkspaceBytes([[maybe_unused]] int64_t batch,
                               [[maybe_unused]] int64_t frames) {
  if constexpr (kWithCuda)
    return cuda::GreedyWorkspaceBytes({DType::kFloat32, batch, frames});
  return 0;
}

}  // namespace tf_ctc::ops
