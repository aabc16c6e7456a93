// Views of the caller's arrays. They own nothing.
#ifndef CC_CORE_VIEWS_H_
#define CC_CORE_VIEWS_H_

#include <cstdint>

#include "cc/core/dtype.h"

namespace tf_ctc {

constexpr int64_t DivideUp(int64_t count, int64_t size) {
  return (count + size - 1) / size;
}

// The byte offsets of one row's frames.
struct RowOffsets {
  CTC_HOST_DEVICE int64_t operator[](int64_t frame) const {
    return first + (order ? order[frame] : frame) * stride;
  }

  int64_t first, stride;
  const int32_t* order;
};

// The layout of logits, and of their gradient. Classes are contiguous.
struct FrameLayout {
  // The array is [first, second, classes].
  static FrameLayout Of(DType dtype, int64_t first, int64_t second,
                        int64_t classes, bool time_major) {
    return {dtype, time_major ? second : first, time_major ? first : second,
            classes, time_major};
  }

  // Negative indices count from the end.
  int32_t ClassAt(int64_t index) const {
    return index < 0 ? index + classes : index;
  }

  CTC_HOST_DEVICE int64_t frame_bytes() const {
    return classes * SizeOf(dtype);
  }
  int64_t bytes() const { return batch * frames * frame_bytes(); }

  CTC_HOST_DEVICE RowOffsets OffsetsOf(int64_t row) const {
    return {(time_major ? row : row * frames) * frame_bytes(),
            (time_major ? batch : 1) * frame_bytes(),
            frame_order ? frame_order + row * frames : nullptr};
  }
  CTC_HOST_DEVICE int64_t offset(int64_t row, int64_t frame) const {
    return PlainOffset(row,
                       frame_order ? frame_order[row * frames + frame] : frame);
  }
  // Ignores `frame_order`, for a caller that has none.
  CTC_HOST_DEVICE int64_t PlainOffset(int64_t row, int64_t frame) const {
    return (time_major ? frame * batch + row : row * frames + frame) *
           frame_bytes();
  }

  DType dtype = DType::kFloat32;
  int64_t batch = 0;
  int64_t frames = 0;
  int64_t classes = 0;
  bool time_major = true;
  // If set, this is [B, T], beside the logits, and holds a permutation for each
  // row: frame t lies at the row's place `frame_order[row, t]`. So padding may
  // stand anywhere without the logits being copied.
  const int32_t* frame_order = nullptr;
};

struct FramesView : FrameLayout {
  CTC_HOST_DEVICE const char* at(int64_t row, int64_t frame) const {
    return static_cast<const char*>(data) + offset(row, frame);
  }

  const void* data = nullptr;
};

// A flat array of int32 or int64.
class IndexView {
 public:
  IndexView() = default;
  IndexView(const int32_t* data, int64_t size) : narrow_(data), size_(size) {}
  IndexView(const int64_t* data, int64_t size) : wide_(data), size_(size) {}

  // The same array, as it would be in a copy at `address`.
  IndexView MovedTo(const void* address) const {
    return wide_ ? IndexView(static_cast<const int64_t*>(address), size_)
                 : IndexView(static_cast<const int32_t*>(address), size_);
  }

  const void* data() const {
    return wide_ ? static_cast<const void*>(wide_) : narrow_;
  }
  int64_t size() const { return size_; }
  int64_t bytes() const { return size_ * (wide_ ? 8 : 4); }
  CTC_HOST_DEVICE int64_t operator[](int64_t i) const {
    return wide_ ? wide_[i] : narrow_[i];
  }

 private:
  const int32_t* narrow_ = nullptr;
  const int64_t* wide_ = nullptr;
  int64_t size_ = 0;
};

}  // namespace tf_ctc

#endif  // CC_CORE_VIEWS_H_
