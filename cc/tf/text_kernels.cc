// The kernel that turns text into classes.

#include <algorithm>
#include <vector>

#include "cc/core/segmenter.h"
#include "cc/tf/adapter.h"

namespace tf_ctc {
namespace {

class EncodeTextKernel : public Kernel {
 public:
  explicit EncodeTextKernel(tf::OpKernelConstruction* c) : Kernel(c) {
    OP_REQUIRES_OK(c, c->GetAttr("unknown_id", &options_.unknown_id));
    OP_REQUIRES_OK(c,
                   c->GetAttr("marks_first_word", &options_.marks_first_word));
  }

 private:
  absl::Status Run(tf::OpKernelContext* context) const override {
    const auto texts = context->input(0).flat<tf::tstring>();
    const auto spellings = context->input(1).flat<tf::tstring>();
    const tf::Tensor& piece_ids = context->input(2);
    if (piece_ids.NumElements() != spellings.size()) {
      return absl::InvalidArgumentError(
          "spellings and piece_ids differ in size");
    }
    Pieces pieces = options_;
    pieces.spelling = [&](int64_t i) {
      return std::string_view(spellings(i).data(), spellings(i).size());
    };
    pieces.ids = static_cast<const int32_t*>(piece_ids.data());
    pieces.count = spellings.size();

    tf::Tensor *values, *row_splits;
    TF_RETURN_IF_ERROR(
        AllocateOutput(context, 1, {texts.size() + 1}, &row_splits));
    auto splits = row_splits->vec<int64_t>();
    std::vector<int32_t> ids;
    splits(0) = 0;
    for (int64_t i = 0; i < texts.size(); ++i) {
      const Status status =
          Segment(pieces, {texts(i).data(), texts(i).size()}, &ids);
      if (!status.ok())
        return ToTf(InvalidArgument("in text ", i, ", ", status.message));
      splits(i + 1) = ids.size();
    }
    TF_RETURN_IF_ERROR(
        AllocateOutput(context, 0, {splits(texts.size())}, &values));
    std::copy(ids.begin(), ids.end(), static_cast<int32_t*>(values->data()));
    return absl::OkStatus();
  }

  Pieces options_;
};

REGISTER_KERNEL_BUILDER(Name("TfCtcEncodeText").Device(tf::DEVICE_CPU),
                        EncodeTextKernel);

}  // namespace
}  // namespace tf_ctc
