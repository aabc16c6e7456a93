// Reads the batch-major logits of the ops that work with a vocabulary.
#ifndef CC_TF_FRAME_ROWS_H_
#define CC_TF_FRAME_ROWS_H_

#include <optional>
#include <vector>

#include "cc/core/emissions.h"
#include "cc/tf/adapter.h"

namespace tf_ctc {

// `logits` is [B, T, C], or [sum of the lengths, C] with the rows end to end.
// The op's input `lengths` is a list of at most one tensor.
inline absl::Status GetRows(tf::OpKernelContext* context,
                            const tf::Tensor& logits, int64_t tokens,
                            std::vector<FramesView>* rows) {
  std::optional<IndexView> lengths;
  TF_RETURN_IF_ERROR(GetLengths(context, "lengths", &lengths));
  const bool is_padded = logits.dims() != 2 || !lengths;
  if (is_padded) TF_RETURN_IF_ERROR(CheckRank(logits, "logits", 3));
  const int64_t batch = is_padded ? logits.dim_size(0) : lengths->size();
  const int64_t frames = logits.dim_size(is_padded),
                classes = logits.dim_size(is_padded + 1);
  const FrameLayout layout = {DTypeOf(logits.dtype()), batch, frames, classes,
                              false};
  TF_RETURN_IF_ERROR(ToTf(CheckRow(layout, tokens)));
  if (lengths)
    TF_RETURN_IF_ERROR(
        ToTf(CheckLengths(*lengths, "lengths", batch, frames, "frames")));
  int64_t first_frame = 0;
  for (int64_t row = 0; row < batch; ++row) {
    const int64_t length = lengths ? (*lengths)[row] : frames;
    if (!is_padded && length > frames - first_frame) {
      return ToTf(InvalidArgument("the lengths add up to more than the ",
                                  frames, " frames"));
    }
    rows->push_back({{layout.dtype, 1, length, classes, false},
                     static_cast<const char*>(logits.data()) +
                         first_frame * layout.frame_bytes()});
    first_frame += is_padded ? frames : length;
  }
  return absl::OkStatus();
}

}  // namespace tf_ctc

#endif  // CC_TF_FRAME_ROWS_H_
