// Reads tensors of strings, and writes timed tokens and words.
#ifndef CC_TF_TEXT_TENSORS_H_
#define CC_TF_TEXT_TENSORS_H_

#include <algorithm>
#include <string_view>
#include <vector>

#include "cc/tf/adapter.h"
#include "cc/unicode/words.h"

namespace tf_ctc {

inline std::vector<std::string_view> StringsOf(const tf::Tensor& tensor) {
  const auto strings = tensor.flat<tf::tstring>();
  std::vector<std::string_view> views(strings.size());
  for (int64_t i = 0; i < strings.size(); ++i) {
    views[i] = {strings(i).data(), strings(i).size()};
  }
  return views;
}

template <class T>
absl::Status SetVector(tf::OpKernelContext* context, int index,
                       const std::vector<T>& values) {
  tf::Tensor* output;
  TF_RETURN_IF_ERROR(AllocateOutput(
      context, index, {static_cast<int64_t>(values.size())}, &output));
  std::copy(values.begin(), values.end(), output->flat<T>().data());
  return absl::OkStatus();
}

// Rows of tokens or words, as five outputs: values, row splits, starts, ends
// and confidences.
template <class Value>
class TimedRows {
 public:
  void Add(const Value& value, const Stretch& stretch) {
    Add(value, stretch, stretch.confidence());
  }
  void Add(const Value& value, const Stretch& stretch, float confidence) {
    values_.push_back(value);
    starts_.push_back(stretch.start);
    ends_.push_back(stretch.end);
    confidences_.push_back(confidence);
  }
  void EndRow() { splits_.push_back(values_.size()); }

  absl::Status SetOutputs(tf::OpKernelContext* context, int first) const {
    TF_RETURN_IF_ERROR(SetVector(context, first, values_));
    TF_RETURN_IF_ERROR(SetVector(context, first + 1, splits_));
    TF_RETURN_IF_ERROR(SetVector(context, first + 2, starts_));
    TF_RETURN_IF_ERROR(SetVector(context, first + 3, ends_));
    return SetVector(context, first + 4, confidences_);
  }

 private:
  std::vector<Value> values_;
  std::vector<int64_t> splits_ = {0};
  std::vector<int32_t> starts_;
  std::vector<int32_t> ends_;
  std::vector<float> confidences_;
};

}  // namespace tf_ctc

#endif  // CC_TF_TEXT_TENSORS_H_
