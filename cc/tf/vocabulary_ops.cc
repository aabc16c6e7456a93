// The ops that go between text and a vocabulary's classes without a search.

#include <algorithm>
#include <mutex>
#include <optional>
#include <vector>

#include "cc/core/emissions.h"
#include "cc/tokenizer/segmenter.h"
#include "cc/tokenizer/subword_encoder.h"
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

// Encodes each text of input 0, and sets the outputs `values` and `row_splits`.
template <class Encode>
absl::Status EncodeEach(tf::OpKernelContext* context, Encode encode) {
  std::vector<int32_t> ids;
  std::vector<int64_t> splits = {0};
  for (const std::string_view text : StringsOf(context->input(0))) {
    if (const Status status = encode(text, &ids); !status.ok()) {
      return ToTf(
          InvalidArgument("in text ", splits.size() - 1, ", ", status.message));
    }
    splits.push_back(ids.size());
  }
  TF_RETURN_IF_ERROR(SetVector(context, 0, ids));
  return SetVector(context, 1, splits);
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
    return EncodeEach(context,
                      [&](std::string_view text, std::vector<int32_t>* ids) {
                        return Segment(pieces, text, ids);
                      });
  }

  Pieces options_;
};

// The inputs after the texts are SubwordPieces, and the attributes are
// SubwordOptions. A kernel builds its encoder once, so calls that bring other
// pieces must have another `fingerprint`.
REGISTER_OP("TfCtcEncodeSubwords")
    .Input("texts: string")
    .Input("spellings: string")
    .Input("roles: int32")
    .Input("scores: double")
    .Input("merges: int32")
    .Input("character_map: uint8")
    .Attr("fingerprint: string = ''")
    .Attr("is_unigram: bool = false")
    .Attr("unknown_id: int = -1")
    .Attr("marks_first_word: bool = true")
    .Attr("fuses_unknown: bool = true")
    .Attr("sums_in_float32: bool = true")
    .Output("values: int32")
    .Output("row_splits: int64")
    .SetShapeFn(EncodeTextShape);

class EncodeSubwordsKernel : public Kernel {
 public:
  explicit EncodeSubwordsKernel(tf::OpKernelConstruction* c) : Kernel(c) {
    OP_REQUIRES_OK(c, c->GetAttr("is_unigram", &options_.is_unigram));
    OP_REQUIRES_OK(c, c->GetAttr("unknown_id", &options_.unknown_id));
    OP_REQUIRES_OK(c,
                   c->GetAttr("marks_first_word", &options_.marks_first_word));
    OP_REQUIRES_OK(c, c->GetAttr("fuses_unknown", &options_.fuses_unknown));
    OP_REQUIRES_OK(c, c->GetAttr("sums_in_float32", &options_.sums_in_float32));
  }

 private:
  absl::Status Run(tf::OpKernelContext* context) const override {
    const int64_t classes = context->input(1).NumElements();
    if (context->input(2).NumElements() != classes ||
        context->input(3).NumElements() != classes) {
      return absl::InvalidArgumentError(
          "spellings, roles and scores differ in size");
    }
    if (const std::lock_guard lock(mutex_); !encoder_)
      TF_RETURN_IF_ERROR(Build(context));
    return EncodeEach(context,
                      [&](std::string_view text, std::vector<int32_t>* ids) {
                        return encoder_->Encode(text, ids);
                      });
  }

  absl::Status Build(tf::OpKernelContext* context) const {
    SubwordPieces pieces = {StringsOf(context->input(1)),
                            context->input(2).flat<int32_t>().data(),
                            context->input(3).flat<double>().data(),
                            {},
                            BytesOf(context->input(5))};
    const auto merges = context->input(4).flat<int32_t>();
    for (int64_t i = 0; i + 1 < merges.size(); i += 2) {
      if (std::max<uint32_t>(merges(i), merges(i + 1)) >=
          pieces.spellings.size()) {
        return ToTf(InvalidArgument("merge ", i / 2,
                                    " has a class that does not exist"));
      }
      pieces.merges.push_back({merges(i), merges(i + 1)});
    }
    encoder_.emplace(pieces, options_);
    return absl::OkStatus();
  }

  SubwordOptions options_;
  mutable std::mutex mutex_;
  mutable std::optional<SubwordEncoder> encoder_;
};

// Takes the outputs of TfCtcForcedAlign. A negative `blank_index` is not
// checked.
REGISTER_OP("TfCtcAlignedWords")
    .Input("path: int32")
    .Input("start: int32")
    .Input("end: int32")
    .Input("confidence: float")
    .Input("spellings: string")
    .Attr("blank_index: int = -1")
    .Output("words: string")
    .Output("word_splits: int64")
    .Output("word_start: int32")
    .Output("word_end: int32")
    .Output("word_confidence: float")
    .SetShapeFn(VectorsShape);

class AlignedWordsKernel : public Kernel {
 public:
  explicit AlignedWordsKernel(tf::OpKernelConstruction* c) : Kernel(c) {
    OP_REQUIRES_OK(c, c->GetAttr("blank_index", &blank_));
  }

 private:
  // The path must have the blank wherever it has no label, and nowhere else.
  Status CheckBlank(const int32_t* path, int64_t frames,
                    const std::vector<TimedToken>& tokens) const {
    size_t next = 0;
    for (int64_t t = 0; blank_ >= 0 && t < frames && path[t] >= 0; ++t) {
      while (next < tokens.size() && tokens[next].end <= t) ++next;
      const bool is_label = next < tokens.size() && tokens[next].start <= t;
      if (is_label != (path[t] == blank_)) continue;
      return InvalidArgument(
          "the alignment was made with another blank than the vocabulary's; "
          "pass blank_index=",
          blank_, " to ctc_forced_align");
    }
    return {};
  }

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
      const int64_t frames = path.dimension(1);
      TF_RETURN_IF_ERROR(
          ToTf(CheckBlank(path.data() + row * frames, frames, tokens)));
      for (const TimedWord& word : GroupWords(tokens, spellings))
        words.Add(word.text, word);
      words.EndRow();
    }
    return words.SetOutputs(context, 0);
  }

  int64_t blank_;
};

REGISTER_KERNEL_BUILDER(Name("TfCtcAlignedWords").Device(tf::DEVICE_CPU),
                        AlignedWordsKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcEncodeSubwords").Device(tf::DEVICE_CPU),
                        EncodeSubwordsKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcEncodeText").Device(tf::DEVICE_CPU),
                        EncodeTextKernel);

}  // namespace
}  // namespace tf_ctc
