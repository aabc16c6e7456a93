// Checks labels, strips their padding and packs them into one array.
#ifndef CC_CORE_LABELS_H_
#define CC_CORE_LABELS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "cc/core/emissions.h"
#include "cc/core/status.h"
#include "cc/core/views.h"

namespace tf_ctc {

struct DenseLabels {
  IndexView values;  // [rows, width]
  int64_t rows = 0;
  int64_t width = 0;
  // Without lengths, a row's trailing blanks and negative values are padding.
  std::optional<IndexView> lengths;
};

struct LabelOptions {
  // As in TensorFlow 1, trailing labels that are the blank or past the last
  // class are padding, even within a given length.
  bool drop_trailing_blanks = false;
  bool collapse_repeated = false;
};

// Whether `value` is padding if only padding follows it in its row.
CTC_HOST_DEVICE constexpr bool IsPadding(int64_t value, int32_t blank,
                                         int64_t classes, bool has_length,
                                         const LabelOptions& options) {
  return (!has_length && (value == blank || value < 0)) ||
         (options.drop_trailing_blanks && (value == blank || value >= classes));
}

// The labels of all rows, concatenated without padding.
struct PackedLabels {
  const int32_t* row(int64_t i) const { return classes.data() + starts[i]; }
  int32_t length(int64_t i) const { return starts[i + 1] - starts[i]; }

  std::vector<int32_t> classes;
  std::vector<int64_t> starts = {0};
};

Status PackLabels(const DenseLabels& labels, const LabelOptions& options,
                  const Emissions& emissions, PackedLabels* packed);

// Checks the [count, 2] `indices` of a sparse [rows, columns] tensor, and
// counts the entries in each row.
Status SparseRowLengths(const int64_t* indices, int64_t count, int64_t rows,
                        int64_t columns, int64_t* lengths);

}  // namespace tf_ctc

#endif  // CC_CORE_LABELS_H_
