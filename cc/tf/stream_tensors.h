// Reads and writes what the ops of the text search share: a stream's state,
// which is each op's first five inputs, and transcripts.
#ifndef CC_TF_STREAM_TENSORS_H_
#define CC_TF_STREAM_TENSORS_H_

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "cc/core/emissions.h"
#include "cc/decoder/streams.h"
#include "cc/decoder/scorer.h"
#include "cc/tf/shapes.h"
#include "cc/tf/text_tensors.h"

// Tokens and words are flat, with splits for the B * N transcripts.
#define CTC_TRANSCRIPT_OUTPUTS           \
  Output("text: string")                 \
      .Output("score: float")            \
      .Output("acoustic_score: float")   \
      .Output("lm_score: float")         \
      .Output("tokens: int32")           \
      .Output("token_splits: int64")     \
      .Output("token_start: int32")      \
      .Output("token_end: int32")        \
      .Output("token_confidence: float") \
      .Output("words: string")           \
      .Output("word_splits: int64")      \
      .Output("word_start: int32")       \
      .Output("word_end: int32")         \
      .Output("word_confidence: float")

namespace tf_ctc {

inline constexpr int kTranscriptOutputs = 14;
inline constexpr int64_t kAnyRows = -1;

inline absl::Status GetStreamCount(InferenceContext* c,
                                   DimensionHandle* batch) {
  TF_RETURN_IF_ERROR(RequireRank(c, "beam", 2));
  TF_RETURN_IF_ERROR(RequireRank(c, "history", 2));
  *batch = c->Dim(c->input(0), 0);
  return absl::OkStatus();
}

// For an op whose last two outputs are the next `beam` and `history`.
inline absl::Status StepShape(InferenceContext* c) {
  DimensionHandle batch;
  TF_RETURN_IF_ERROR(GetStreamCount(c, &batch));
  for (const int back : {1, 2})
    c->set_output(c->num_outputs() - back, c->Matrix(batch, c->UnknownDim()));
  return absl::OkStatus();
}

inline absl::Status TranscriptsShape(InferenceContext* c) {
  DimensionHandle batch;
  TF_RETURN_IF_ERROR(GetStreamCount(c, &batch));
  int64_t paths;
  TF_RETURN_IF_ERROR(c->GetAttr("top_paths", &paths));
  TF_RETURN_IF_ERROR(VectorsShape(c));
  for (int i = 0; i < 4; ++i) c->set_output(i, c->Matrix(batch, paths));
  if (c->num_outputs() > kTranscriptOutputs)
    c->set_output(kTranscriptOutputs, c->Vector(batch));
  return absl::OkStatus();
}

// `rows` is checked first, since a state without columns can claim any number.
inline absl::Status GetStreams(tf::OpKernelContext* context, int64_t rows,
                               std::vector<cpu::StreamView>* streams) {
  const tf::Tensor &beam = context->input(0), &history = context->input(1);
  TF_RETURN_IF_ERROR(CheckRank(beam, "the state's beam", 2));
  TF_RETURN_IF_ERROR(CheckRank(history, "the state's history", 2));
  const int64_t batch = beam.dim_size(0);
  TF_RETURN_IF_ERROR(ToTf(CheckAxis("rows", batch)));
  if (history.dim_size(0) != batch) {
    return ToTf(InvalidArgument("the state's beam has ", batch,
                                " rows, but its history has ",
                                history.dim_size(0)));
  }
  if (rows != kAnyRows)
    TF_RETURN_IF_ERROR(ToTf(CheckBatchSize("the state", batch, rows)));
  const auto row_of = [batch](const tf::Tensor& tensor, int64_t row) {
    const size_t size = BytesOf(tensor).size() / batch;
    return BytesOf(tensor).substr(row * size, size);
  };
  streams->resize(batch);
  for (int64_t row = 0; row < batch; ++row)
    (*streams)[row] = {row_of(beam, row), row_of(history, row)};
  return absl::OkStatus();
}

inline absl::Status GetWeights(const tf::Tensor& tensor, lm::Weights* weights) {
  const auto values = tensor.flat<float>();
  if (values.size() != 3)
    return ToTf(
        InvalidArgument("there must be 3 weights, not ", values.size()));
  // Other decoders write the penalty as a negative score.
  *weights = {values(0), values(1), std::abs(values(2))};
  return ToTf(lm::CheckWeights(*weights));
}

// There is a boost for each phrase, or one for all.
inline Status ListHotwords(const tf::Tensor& phrases, const tf::Tensor& boosts,
                           std::vector<lm::Hotword>* hotwords) {
  const auto values = boosts.flat<float>();
  if (values.size() != phrases.NumElements() && values.size() != 1) {
    return InvalidArgument("there are ", phrases.NumElements(),
                           " hotwords, but ", values.size(), " boosts");
  }
  for (const std::string_view phrase : StringsOf(phrases)) {
    hotwords->push_back(
        {phrase, values(values.size() == 1 ? 0 : hotwords->size())});
    CTC_RETURN_IF_ERROR(lm::CheckBoost(hotwords->back().boost));
  }
  return {};
}

// Sets two outputs to the beams and the histories, each row padded with zeros.
inline absl::Status SetStreams(tf::OpKernelContext* context, int first,
                               const std::vector<cpu::StreamUpdate>& updates) {
  for (const bool is_beam : {true, false}) {
    const auto parts_of = [is_beam](const cpu::StreamUpdate& update) {
      using Parts = std::pair<std::string_view, std::string_view>;
      return is_beam ? Parts(update.beam, {})
                     : Parts(update.inherited, BytesOf(update.added));
    };
    int64_t size = 0;
    for (const cpu::StreamUpdate& update : updates) {
      size = std::max<int64_t>(
          size, parts_of(update).first.size() + parts_of(update).second.size());
    }
    tf::Tensor* output;
    TF_RETURN_IF_ERROR(AllocateOutput(
        context, first + !is_beam,
        {static_cast<int64_t>(updates.size()), size / (is_beam ? 8 : 4)},
        &output));
    char* row = static_cast<char*>(output->data());
    for (const cpu::StreamUpdate& update : updates) {
      const auto [start, rest] = parts_of(update);
      char* const end = std::copy(rest.begin(), rest.end(),
                                  std::copy(start.begin(), start.end(), row));
      std::fill(end, row += size, 0);
    }
  }
  return absl::OkStatus();
}

// `transcripts` is [B, paths]. An output after them gets the trailing blanks.
inline absl::Status SetTranscripts(
    tf::OpKernelContext* context,
    const std::vector<cpu::Transcript>& transcripts, int64_t paths) {
  tf::Tensor* matrices[4];
  for (int i = 0; i < 4; ++i) {
    TF_RETURN_IF_ERROR(AllocateOutput(
        context, i, {static_cast<int64_t>(transcripts.size()) / paths, paths},
        &matrices[i]));
  }
  TimedRows<int32_t> tokens;
  TimedRows<tf::tstring> words;
  std::vector<int32_t> trailing_blanks;
  for (size_t i = 0; i < transcripts.size(); ++i) {
    const cpu::Transcript& transcript = transcripts[i];
    matrices[0]->flat<tf::tstring>()(i) = transcript.text;
    matrices[1]->flat<float>()(i) = transcript.score;
    matrices[2]->flat<float>()(i) = transcript.acoustic_score;
    matrices[3]->flat<float>()(i) = transcript.lm_score;
    for (const TimedToken& token : transcript.tokens)
      tokens.Add(token.label, token);
    for (const TimedWord& word : transcript.words) words.Add(word.text, word);
    tokens.EndRow();
    words.EndRow();
    if (i % paths == 0) trailing_blanks.push_back(transcript.trailing_blanks);
  }
  TF_RETURN_IF_ERROR(tokens.SetOutputs(context, 4));
  TF_RETURN_IF_ERROR(words.SetOutputs(context, 9));
  if (context->num_outputs() == kTranscriptOutputs) return absl::OkStatus();
  return SetVector(context, kTranscriptOutputs, trailing_blanks);
}

}  // namespace tf_ctc

#endif  // CC_TF_STREAM_TENSORS_H_
