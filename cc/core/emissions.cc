#include "cc/core/emissions.h"

#include <algorithm>

namespace tf_ctc {

Status CheckAxis(const char* name, int64_t size) {
  if (size <= kMaxAxis) return {};
  return InvalidArgument(name, " has an axis of size ", size, "; the limit is ",
                         kMaxAxis);
}

Status CheckBatchSize(const char* name, int64_t rows, int64_t batch) {
  if (rows == batch) return {};
  return InvalidArgument(name, " has batch size ", rows,
                         ", but the logits have batch size ", batch);
}

Status CheckBatchSize(const char* name, int64_t rows,
                      const FrameLayout& logits) {
  const Status status = CheckBatchSize(name, rows, logits.batch);
  if (status.ok() || rows != logits.frames) return status;
  return InvalidArgument(
      status.message, ". They are read as ",
      logits.time_major ? "[time, batch, classes]" : "[batch, time, classes]",
      "; are their first two axes swapped?");
}

Status CheckLengths(const IndexView& lengths, const char* name, int64_t batch,
                    int64_t limit, const char* unit) {
  CTC_RETURN_IF_ERROR(CheckBatchSize(name, lengths.size(), batch));
  for (int64_t row = 0; row < batch; ++row) {
    if (lengths[row] < 0 || lengths[row] > limit) {
      return InvalidArgument(name, " of row ", row, " is ", lengths[row],
                             ", but must be between 0 and ", limit,
                             ", the number of ", unit);
    }
  }
  return {};
}

Status CheckLayout(const FrameLayout& values, int64_t blank_index) {
  const int64_t classes = values.classes;
  if (classes < 1) {
    return InvalidArgument("the logits have 0 classes; the blank needs one");
  }
  CTC_RETURN_IF_ERROR(
      CheckAxis("logits", std::max({values.batch, values.frames, classes})));
  if (blank_index < -classes || blank_index >= classes) {
    return InvalidArgument("blank_index ", blank_index, " is out of range for ",
                           classes, " classes");
  }
  return {};
}

Status CheckEmissions(const FramesView& values,
                      const std::optional<IndexView>& lengths,
                      const char* lengths_name, int64_t blank_index,
                      Emissions* emissions) {
  CTC_RETURN_IF_ERROR(CheckLayout(values, blank_index));
  if (lengths) {
    CTC_RETURN_IF_ERROR(CheckBatchSize(lengths_name, lengths->size(), values));
    CTC_RETURN_IF_ERROR(CheckLengths(*lengths, lengths_name, values.batch,
                                     values.frames, "frames"));
  }
  emissions->values = values;
  emissions->blank = values.ClassAt(blank_index);
  emissions->lengths.resize(values.batch);
  for (int64_t row = 0; row < values.batch; ++row) {
    emissions->lengths[row] = lengths ? (*lengths)[row] : values.frames;
  }
  return {};
}

Status CheckRow(const FrameLayout& row, int64_t tokens) {
  if (row.classes == tokens) return CheckLayout(row, 0);
  return InvalidArgument("the logits have ", row.classes,
                         " classes, but the vocabulary has ", tokens,
                         ", counting the blank");
}

Status InRow(int64_t row, int64_t rows, const Status& status) {
  if (status.ok() || rows == 1) return status;
  return InvalidArgument("in row ", row, ", ", status.message);
}

}  // namespace tf_ctc
