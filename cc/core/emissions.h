// A model's output with checked lengths: the input of the loss and decoders.
#ifndef CC_CORE_EMISSIONS_H_
#define CC_CORE_EMISSIONS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "cc/core/status.h"
#include "cc/core/views.h"

namespace tf_ctc {

// The size limit of any axis. It leaves room to round 32-bit counts up to whole
// vectors.
inline constexpr int64_t kMaxAxis = (int64_t{1} << 31) - 1024;

// A logit this far below its frame's best is a mask, and counts as -inf.
inline constexpr double kMaskedBelow = -1e10;

struct Emissions {
  FramesView values;
  std::vector<int32_t> lengths;  // Each row's frame count, without padding.
  int32_t blank = 0;
};

// `lengths_name` is the caller's name for `lengths`, for error messages.
Status CheckEmissions(const FramesView& values,
                      const std::optional<IndexView>& lengths,
                      const char* lengths_name, int64_t blank_index,
                      Emissions* emissions);

// Makes the checks that need only the shape, not the contents of any array.
Status CheckLayout(const FrameLayout& layout, int64_t blank_index);

// Checks one row's frames against the size of a vocabulary.
Status CheckRow(const FrameLayout& row, int64_t tokens);

// Names the row in an error, if there are several.
Status InRow(int64_t row, int64_t rows, const Status& status);

Status CheckAxis(const char* name, int64_t size);
Status CheckBatchSize(const char* name, int64_t rows, int64_t batch);
// The same, but it also says so if the logits' first two axes look swapped.
Status CheckBatchSize(const char* name, int64_t rows,
                      const FrameLayout& logits);

// Checks for one length in [0, limit] per row. `unit` says what they count.
Status CheckLengths(const IndexView& lengths, const char* name, int64_t batch,
                    int64_t limit, const char* unit);

}  // namespace tf_ctc

#endif  // CC_CORE_EMISSIONS_H_
