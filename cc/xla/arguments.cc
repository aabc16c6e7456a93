#include "cc/xla/arguments.h"

#include <algorithm>
#include <initializer_list>
#include <optional>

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
Status ReadRowsAndState(const LossCall& call, const Buffers& buffers,
                        size_t first, int64_t frames, const char* name,
                        Void** rows, BasicSavedState<Void>* saved) {
  const int64_t batch = call.logits.batch;
  const int64_t slots = SlotCount(call.logits.classes, call.labels.width);
  const DType accumulator = AccumulatorOf(call.logits.dtype);
  CTC_RETURN_IF_ERROR(
      ReadFloats(At(buffers, first), name, call.logits.dtype, {batch}, rows));
  CTC_RETURN_IF_ERROR(ReadFloats(At(buffers, first + 1), "saved_posteriors",
                                 accumulator, {batch, frames, slots},
                                 &saved->posteriors));
  return ReadFloats(At(buffers, first + 2), "saved_normalizers", accumulator,
                    {batch, 2, frames}, &saved->normalizers);
}

template <class T>
T Attribute(const ffi::Dictionary& attributes, std::string_view name,
            T otherwise) {
  const auto value = attributes.get<T>(name);
  return value.has_value() ? value.value() : otherwise;
}

}  // namespace

Status ReadLossCall(const ffi::RemainingArgs& arguments,
                    const ffi::Dictionary& attributes, LossCall* call) {
  LossOptions& options = call->options;
  options.blank_index = Attribute<int64_t>(attributes, "blank_index", 0);
  options.norm_by_times = Attribute(attributes, "norm_by_times", false);
  options.merge_repeated = Attribute(attributes, "merge_repeated", true);
  options.collapse_repeated = Attribute(attributes, "collapse_repeated", false);
  options.drop_trailing_blanks =
      Attribute(attributes, "drop_trailing_blanks", false);
  options.delay_penalty = Attribute(attributes, "delay_penalty", 0.0f);
  CTC_RETURN_IF_ERROR(CheckLossOptions(options));
  call->for_gradient = Attribute(attributes, "for_gradient", true);
  CTC_RETURN_IF_ERROR(ParseInputKind(
      Attribute<std::string_view>(attributes, "input_kind", "logits"),
      &options.input_kind));
  CTC_RETURN_IF_ERROR(ParseOnInfeasible(
      Attribute<std::string_view>(attributes, "on_infeasible", "inf"),
      &options.on_infeasible));

  const Buffer logits = At(arguments, 0);
  if (!logits || logits->dimensions().size() != 3 || !FloatType(*logits)) {
    return Malformed("logits");
  }
  const auto dims = logits->dimensions();
  call->logits = {
      FrameLayout::Of(*FloatType(*logits), dims[0], dims[1], dims[2],
                      Attribute(attributes, "time_major", true)),
      logits->untyped_data()};
  CTC_RETURN_IF_ERROR(CheckLayout(call->logits, options.blank_index));

  const int64_t batch = call->labels.rows = call->logits.batch;
  const Buffer labels = At(arguments, 1);
  CTC_RETURN_IF_ERROR(
      ReadIndices(labels, "labels", 2, batch, &call->labels.values));
  call->labels.width = labels->dimensions()[1];
  CTC_RETURN_IF_ERROR(CheckAxis("labels", call->labels.width));
  if (Attribute(attributes, "has_label_length", true)) {
    CTC_RETURN_IF_ERROR(ReadIndices(At(arguments, 2), "label_length", 1, batch,
                                    &call->labels.lengths.emplace()));
  }
  return ReadIndices(At(arguments, 3), "logit_length", 1, batch,
                     &call->logit_length);
}

Status ReadLossResults(const LossCall& call, const ffi::RemainingRets& results,
                       void** losses, SavedState* saved) {
  const int64_t frames = call.for_gradient ? call.logits.frames : 0;
  return ReadRowsAndState(call, results, 0, frames, "loss", losses, saved);
}

Status ReadGradientInputs(const LossCall& call,
                          const ffi::RemainingArgs& arguments,
                          const void** upstream, ConstSavedState* saved) {
  return ReadRowsAndState(call, arguments, 4, call.logits.frames, "upstream",
                          upstream, saved);
}

Status ReadDirection(const LossCall& call, const ffi::RemainingArgs& arguments,
                     const void** direction) {
  return ReadLikeLogits(call.logits, At(arguments, 7), "direction", direction);
}

Status ReadFramesResult(const LossCall& call, const ffi::RemainingRets& results,
                        void** frames) {
  return ReadLikeLogits(call.logits, At(results, 0), "the result", frames);
}

}  // namespace tf_ctc::xla_ffi
