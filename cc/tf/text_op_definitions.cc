// The signatures and shape functions of the ops that work on text. The rules at
// the top of op_definitions.cc hold here too.

#include "cc/tf/shapes.h"

namespace tf_ctc {
namespace {

absl::Status VectorsShape(InferenceContext* c) {
  for (int i = 0; i < c->num_outputs(); ++i) {
    c->set_output(i, c->Vector(c->UnknownDim()));
  }
  return absl::OkStatus();
}

absl::Status EncodeTextShape(InferenceContext* c) {
  DimensionHandle splits;
  TF_RETURN_IF_ERROR(c->Add(c->NumElements(c->input(0)), 1, &splits));
  c->set_output(0, c->Vector(c->UnknownDim()));
  c->set_output(1, c->Vector(splits));
  return absl::OkStatus();
}

absl::Status GetStreamCount(InferenceContext* c, DimensionHandle* batch) {
  TF_RETURN_IF_ERROR(RequireRank(c, "beam", 2));
  TF_RETURN_IF_ERROR(RequireRank(c, "history", 2));
  *batch = c->Dim(c->input(0), 0);
  return absl::OkStatus();
}

absl::Status SearchStepShape(InferenceContext* c) {
  DimensionHandle batch;
  TF_RETURN_IF_ERROR(GetStreamCount(c, &batch));
  TF_RETURN_IF_ERROR(RequireRank(c, "logits", 3));
  TF_RETURN_IF_ERROR(RequireRank(c, "lengths", 1));
  c->set_output(0, c->Matrix(batch, c->UnknownDim()));
  c->set_output(1, c->Matrix(batch, c->UnknownDim()));
  return absl::OkStatus();
}

absl::Status SearchResultShape(InferenceContext* c) {
  DimensionHandle batch;
  TF_RETURN_IF_ERROR(GetStreamCount(c, &batch));
  int64_t paths;
  TF_RETURN_IF_ERROR(c->GetAttr("top_paths", &paths));
  TF_RETURN_IF_ERROR(VectorsShape(c));
  for (int i = 0; i < 4; ++i) c->set_output(i, c->Matrix(batch, paths));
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

REGISTER_OP("TfCtcBuildLexicon")
    .Input("words: string")
    .Output("lexicon: int64")
    .SetShapeFn(VectorsShape);

// The n-grams of each order, and the likeliest words.
REGISTER_OP("TfCtcDescribeLanguageModel")
    .Input("language_model: int64")
    .Output("counts: int64")
    .Output("common_words: string")
    .Output("log_probs: float")
    .SetShapeFn(VectorsShape);

REGISTER_OP("TfCtcScoreText")
    .Input("texts: string")
    .Input("language_model: int64")
    .Output("log_probs: float")
    .SetShapeFn([](InferenceContext* c) {
      c->set_output(0, c->input(0));
      return absl::OkStatus();
    });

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

// `beam` and `history` hold a StreamView in each row, and the rest is
// ScorerParts. Empty tables stand for none. `boosts` may be one for all.
#define CTC_SEARCH_ARGUMENTS                  \
  Input("beam: int64")                        \
      .Input("history: int32")                \
      .Input("weights: float")                \
      .Input("hotwords: string")              \
      .Input("boosts: float")                 \
      .Input("spellings: string")             \
      .Input("model_spellings: string")       \
      .Input("language_model: int64")         \
      .Input("lexicon: int64")                \
      .Attr("blank_index: int = 0")           \
      .Attr("beam_width: int = 16")           \
      .Attr("top_paths: int >= 1 = 1")        \
      .Attr("tokens_are_words: bool = false") \
      .Attr("has_word_boundary: bool = true")

REGISTER_OP("TfCtcTextSearchStep")
    .CTC_SEARCH_ARGUMENTS.Input("logits: T")
    .Input("lengths: Tlengths")
    .Attr("T: {half, bfloat16, float, double}")
    .Attr("Tlengths: list({int32, int64}) >= 0")
    .Attr("normalize: {'softmax', 'none'} = 'softmax'")
    .Attr("token_threshold: float = inf")
    .Attr("beam_threshold: float = inf")
    .Output("next_beam: int64")
    .Output("next_history: int32")
    .SetShapeFn(SearchStepShape);

// Tokens and words are flat, with splits for the B * N transcripts.
REGISTER_OP("TfCtcTextSearchResult")
    .CTC_SEARCH_ARGUMENTS.Input("final: bool")
    .Output("text: string")
    .Output("score: float")
    .Output("acoustic_score: float")
    .Output("lm_score: float")
    .Output("tokens: int32")
    .Output("token_splits: int64")
    .Output("token_start: int32")
    .Output("token_end: int32")
    .Output("token_confidence: float")
    .Output("words: string")
    .Output("word_splits: int64")
    .Output("word_start: int32")
    .Output("word_end: int32")
    .Output("word_confidence: float")
    .SetShapeFn(SearchResultShape);

}  // namespace
}  // namespace tf_ctc
