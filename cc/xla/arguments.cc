#include "cc/xla/arguments.h"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>

#include "cc/ops/loss_options.h"

namespace tf_ctc::xla_ffi {
namespace {

using Buffer = std::optional<ffi::AnyBuffer>;

Buffer At(const ffi::RemainingArgs& arguments, size_t index) {
  const auto buffer = arguments.get<ffi::AnyBuffer>(index);
  return buffer.has_value() ? Buffer(buffer.value()) : std::nullopt;
}

Buffer At(const ffi::RemainingRets& results, size_t index) {
  auto buffer = results.get<ffi::AnyBuffer>(index);
  return buffer.has_value() ? Buffer(*buffer.value()) : std::nullopt;
}

std::optional<DType> FloatType(const ffi::AnyBuffer& buffer) {
  switch (buffer.element_type()) {
    case ffi::F16:
      return DType::kFloat16;
    case ffi::BF16:
      return DType::kBFloat16;
    case ffi::F32:
      return DType::kFloat32;
    case ffi::F64:
      return DType::kFloat64;
    default:
      return std::nullopt;
  }
}

Status Malformed(const char* name) {
  return InvalidArgument(name, " is missing, or has the wrong shape or type");
}

Status ReadIndices(const Buffer& buffer, const char* name, size_t rank,
                   int64_t batch, IndexView* view) {
  if (!buffer || buffer->dimensions().size() != rank) return Malformed(name);
  const int64_t size = buffer->element_count();
  if (buffer->element_type() == ffi::S32) {
    *view = {buffer->typed_data<int32_t>(), size};
  } else if (buffer->element_type() == ffi::S64) {
    *view = {buffer->typed_data<int64_t>(), size};
  } else {
    return Malformed(name);
  }
  return CheckBatchSize(name, buffer->dimensions()[0], batch);
}

template <class Void>
Status ReadFloats(const Buffer& buffer, const char* name, DType dtype,
                  std::initializer_list<int64_t> shape, Void** data) {
  if (!buffer || FloatType(*buffer) != dtype) return Malformed(name);
  const auto dims = buffer->dimensions();
  if (!std::equal(dims.begin(), dims.end(), shape.begin(), shape.end()))
    return Malformed(name);
  *data = buffer->untyped_data();
  return {};
}

template <class Void>
Status ReadLikeLogits(const FrameLayout& layout, const Buffer& buffer,
                      const char* name, Void** data) {
  return ReadFloats(
      buffer, name, layout.dtype,
      {layout.time_major ? layout.frames : layout.batch,
       layout.time_major ? layout.batch : layout.frames, layout.classes},
      data);
}

// A [B] vector and a SavedState, from `first` on.
template <class Buffers, class Void>
Status ReadRowsAndState(const LossInputs& call, const Buffers& buffers,
                        size_t first, int64_t frames, const char* name,
                        Void** rows, BasicSavedState<Void>* saved) {
  const int64_t batch = call.logits.batch;
  const int64_t slots = SlotCount(call.logits.classes, call.labels.width);
  const DType accumulator = AccumulatorOf(call.logits.dtype);
  CTC_RETURN_IF_ERROR(ReadFloats(At(buffers, first), name,
                                 LossType(call.logits.dtype, call.options),
                                 {batch}, rows));
  CTC_RETURN_IF_ERROR(ReadFloats(At(buffers, first + 1), "saved_posteriors",
                                 accumulator, {batch, frames, slots},
                                 &saved->posteriors));
  return ReadFloats(At(buffers, first + 2), "saved_normalizers", accumulator,
                    {batch, 2, frames}, &saved->normalizers);
}

}  // namespace

Status Call::Read(const ffi::Dictionary& attributes) {
  const auto attribute = [&](const char* name, auto* value) {
    using Value = std::remove_pointer_t<decltype(value)>;
    using Stored = std::conditional_t<std::is_same_v<Value, std::string>,
                                      std::string_view, Value>;
    const auto found = attributes.get<Stored>(name);
    if (found.has_value()) *value = found.value();
    return found.has_value();
  };
  CTC_RETURN_IF_ERROR(ops::ReadLossOptions(attribute, &inputs.options));
  bool time_major = true, has_label_length = true, has_frame_order = false;
  attribute("has_frame_order", &has_frame_order);
  attribute("time_major", &time_major);
  attribute("has_label_length", &has_label_length);
  attribute("for_gradient", &for_gradient);
  attribute("wide_losses", &inputs.options.wide_losses);
  attribute("unit", &error_options.unit);
  attribute("spellings", &error_options.spellings);

  const Buffer logits = At(arguments, 0);
  if (!logits || logits->dimensions().size() != 3 || !FloatType(*logits)) {
    return Malformed("logits");
  }
  const auto dims = logits->dimensions();
  inputs.logits = {FrameLayout::Of(*FloatType(*logits), dims[0], dims[1],
                                   dims[2], time_major),
                   logits->untyped_data()};

  const int64_t batch = inputs.labels.rows = inputs.logits.batch;
  if (has_frame_order) {
    const Buffer order = At(arguments, arguments.size() - 1);
    if (!order || order->element_type() != ffi::S32 ||
        int64_t(order->element_count()) != batch * inputs.logits.frames) {
      return Malformed("frame_order");
    }
    inputs.logits.frame_order = order->typed_data<int32_t>();
  }
  const Buffer labels = At(arguments, 1);
  CTC_RETURN_IF_ERROR(
      ReadIndices(labels, "labels", 2, batch, &inputs.labels.values));
  inputs.labels.width = labels->dimensions()[1];
  if (has_label_length) {
    CTC_RETURN_IF_ERROR(ReadIndices(At(arguments, 2), "label_length", 1, batch,
                                    &inputs.labels.lengths.emplace()));
  }
  return ReadIndices(At(arguments, 3), "logit_length", 1, batch,
                     &inputs.logit_length);
}

Status Call::GetLossResults(void** losses, SavedState* saved) const {
  const int64_t frames = for_gradient ? inputs.logits.frames : 0;
  return ReadRowsAndState(inputs, results, 0, frames, "loss", losses, saved);
}

Status Call::GetGradientInputs(const void** upstream,
                               ConstSavedState* saved) const {
  return ReadRowsAndState(inputs, arguments, 4, inputs.logits.frames,
                          "upstream", upstream, saved);
}

Status Call::GetDirection(const void** direction) const {
  return ReadLikeLogits(inputs.logits, At(arguments, 7), "direction",
                        direction);
}

Status Call::GetCounts(size_t index, int32_t** counts) const {
  const Buffer buffer = At(results, index);
  if (!buffer || buffer->element_type() != ffi::S32 ||
      static_cast<int64_t>(buffer->element_count()) != inputs.logits.batch) {
    return Malformed("a count");
  }
  *counts = buffer->typed_data<int32_t>();
  return {};
}

Status Call::GetFramesResult(void** frames) const {
  return ReadLikeLogits(inputs.logits, At(results, 0), "the result", frames);
}

Status Call::GetWorkspace(int64_t bytes, void** workspace) const {
  const Buffer buffer = At(results, results.size() - 1);
  if (!buffer || buffer->element_type() != ffi::U8 ||
      static_cast<int64_t>(buffer->element_count()) < bytes) {
    return Malformed("the workspace");
  }
  *workspace = buffer->untyped_data();
  return {};
}

}  // namespace tf_ctc::xla_ffi
