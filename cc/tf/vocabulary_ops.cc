// The ops that go between text and a vocabulary's classes without a search.

#include <algorithm>
#include <vector>

#include "cc/core/emissions.h"
#include "cc/text/segmenter.h"
#include "cc/tf/shapes.h"
#include "cc/tf/text_tensors.h"

namespace tf_ctc {
namespace {

absl::Status EncodeTextShape(InferenceContext* c) {
  DimensionHandle splits;
  TF_RETURN_IF_ERROR(c->Add(c->NumElements(c->input(0)), 1, &splits));
  c->set_output(0, c->Vector(c->UnknownDim()));
  c->set_output(1, c->Vector(splits));
  return absl::OkStatus();
}

// The texts are read flat. `spellings` and `piece_ids` are those of Pieces.
REGISTER_OP("TfCtcEncodeText")
    .Input("texts: string")
    .Input("spellings: string")
    .Input("piece_ids: int32")
    .Attr("unknown_id: int = -1")
    .Attr("marks_first_word: bool = false")
    .Output("values: int32")
    .Output("row_splits: int64")
    .SetShapeFn(EncodeTextShape);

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

// Takes the outputs of TfCtcForcedAlign.
REGISTER_OP("TfCtcAlignedWords")
    .Input("path: int32")
    .Input("start: int32")
    .Input("end: int32")
    .Input("confidence: float")
    .Input("spellings: string")
    .Output("words: string")
    .Output("word_splits: int64")
    .Output("word_start: int32")
    .Output("word_end: int32")
    .Output("word_confidence: float")
    .SetShapeFn(VectorsShape);

class AlignedWordsKernel : public Kernel {
  using Kernel::Kernel;

  absl::Status Run(tf::OpKernelContext* context) const override {
    const tf::TensorShape& spans = context->input(1).shape();
    if (context->input(0).dims() != 2 || spans.dims() != 2 ||
        context->input(0).dim_size(0) != spans.dim_size(0) ||
        context->input(2).shape() != spans ||
        context->input(3).shape() != spans) {
      return absl::InvalidArgumentError(
          "path must be [B, T], and start, end and confidence [B, L]");
    }
    TF_RETURN_IF_ERROR(ToTf(CheckAxis("path", spans.dim_size(0))));
    const auto path = context->input(0).matrix<int32_t>();
    const auto starts = context->input(1).matrix<int32_t>();
    const auto ends = context->input(2).matrix<int32_t>();
    const auto confidences = context->input(3).matrix<float>();
    const Spellings spellings = StringsOf(context->input(4));
    TimedRows<tf::tstring> words;
    for (int64_t row = 0; row < spans.dim_size(0); ++row) {
      std::vector<TimedToken> tokens;
      for (int64_t u = 0; u < spans.dim_size(1) && starts(row, u) >= 0; ++u) {
        const int32_t start = starts(row, u), end = ends(row, u);
        if (start >= end || end > path.dimension(1)) {
          return ToTf(InvalidArgument("label ", u, " of row ", row,
                                      " spans frames ", start, " to ", end,
                                      " of ", path.dimension(1)));
        }
        const int32_t label = path(row, start);
        if (static_cast<size_t>(label) >= spellings.size()) {
          return ToTf(InvalidArgument("label ", u, " of row ", row, " is ",
                                      label, ", but the vocabulary has ",
                                      spellings.size(), " classes"));
        }
        tokens.push_back({{start, end, end - start,
                           double{confidences(row, u)} * (end - start)},
                          label});
      }
      for (const TimedWord& word : GroupWords(tokens, spellings))
        words.Add(word.text, word);
      words.EndRow();
    }
    return words.SetOutputs(context, 0);
  }
};

REGISTER_KERNEL_BUILDER(Name("TfCtcAlignedWords").Device(tf::DEVICE_CPU),
                        AlignedWordsKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcEncodeText").Device(tf::DEVICE_CPU),
                        EncodeTextKernel);

}  // namespace
}  // namespace tf_ctc
