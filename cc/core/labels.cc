#include "cc/core/labels.h"

#include <algorithm>
#include <utility>

namespace tf_ctc {
namespace {

int64_t UnpaddedLength(const DenseLabels& labels, const LabelOptions& options,
                       int64_t row, const Emissions& emissions) {
  int64_t length = labels.lengths ? (*labels.lengths)[row] : labels.width;
  while (length > 0 && IsPadding(labels.values[row * labels.width + length - 1],
                                 emissions.blank, emissions.values.classes,
                                 labels.lengths.has_value(), options)) {
    --length;
  }
  return length;
}

Status BadLabel(int64_t row, int64_t position, int64_t value,
                const Emissions& emissions) {
  const Status where = InvalidArgument(
      "the label in row ", row, " at position ", position, " is ", value);
  if (value == emissions.blank) {
    return InvalidArgument(where.message,
                           ", which is the blank; check blank_index and that "
                           "label_length leaves the padding out");
  }
  return InvalidArgument(where.message, ", but the logits have classes 0 to ",
                         emissions.values.classes - 1);
}

}  // namespace

Status PackLabels(const DenseLabels& labels, const LabelOptions& options,
                  const Emissions& emissions, PackedLabels* packed) {
  const int64_t batch = emissions.values.batch;
  CTC_RETURN_IF_ERROR(CheckBatchSize("labels", labels.rows, emissions.values));
  CTC_RETURN_IF_ERROR(CheckAxis("labels", labels.width));
  if (labels.lengths) {
    CTC_RETURN_IF_ERROR(CheckLengths(*labels.lengths, "label_length", batch,
                                     labels.width, "columns in labels"));
  }
  packed->classes.resize(labels.values.size());
  packed->starts.assign(batch + 1, 0);
  int64_t count = 0;
  for (int64_t row = 0; row < batch; ++row) {
    const int64_t length = UnpaddedLength(labels, options, row, emissions);
    int64_t previous = -1;
    for (int64_t position = 0; position < length; ++position) {
      const int64_t value = labels.values[row * labels.width + position];
      if (value < 0 || value >= emissions.values.classes ||
          value == emissions.blank) {
        return BadLabel(row, position, value, emissions);
      }
      if (options.collapse_repeated && value == previous) continue;
      packed->classes[count++] = previous = value;
    }
    packed->starts[row + 1] = count;
  }
  packed->classes.resize(count);
  return {};
}

Status SparseRowLengths(const int64_t* indices, int64_t count, int64_t rows,
                        int64_t columns, int64_t* lengths) {
  std::fill_n(lengths, rows, 0);
  std::pair<int64_t, int64_t> previous = {-1, -1};
  for (int64_t i = 0; i < count; ++i) {
    const int64_t row = indices[2 * i];
    const int64_t column = indices[2 * i + 1];
    if (row < 0 || row >= rows || column < 0 || column >= columns) {
      return InvalidArgument("labels.indices[", i, "] = [", row, ", ", column,
                             "] is out of bounds for dense_shape [", rows, ", ",
                             columns, "]");
    }
    if (std::pair(row, column) <= previous) {
      return InvalidArgument("labels.indices[", i, "] = [", row, ", ", column,
                             "] is repeated or out of order; "
                             "tf.sparse.reorder sorts a SparseTensor");
    }
    previous = {row, column};
    ++lengths[row];
  }
  return {};
}

}  // namespace tf_ctc
