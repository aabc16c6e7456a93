// The kernel that runs a text search, for today's op and those of earlier
// releases.
#ifndef CC_TF_DECODER_KERNEL_H_
#define CC_TF_DECODER_KERNEL_H_

#include <memory>
#include <vector>

#include "cc/decoder/jobs.h"
#include "cc/decoder/migrations.h"
#include "cc/tf/derived_data.h"
#include "cc/tf/shapes.h"

// Each op starts with a stream's state. `beam` and `history` hold a StreamView
// in each row, and row_settings.h describes the hotwords and the patterns.
#define CTC_STATE_INPUTS         \
  Input("beam: int64")           \
      .Input("history: int32")   \
      .Input("weights: float")   \
      .Input("hotwords: string") \
      .Input("boosts: float")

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

#define CTC_STATE_OUTPUTS \
  Output("next_beam: int64").Output("next_history: int32")

namespace tf_ctc {

absl::Status DecoderShape(InferenceContext* c);

// It finds the logits, the lengths and its outputs by name, if the op has them.
class TextKernel : public KeepingKernel {
 protected:
  enum Input {
    kBeam,
    kHistory,
    kWeights,
    kHotwords,
    kBoosts,
    kClasses,
    kModel = 7,
    kLexicon
  };
  enum class Mode { kStep, kRead, kCommit };

  explicit TextKernel(tf::OpKernelConstruction* c);

  // Sets the decoder's classes and options.
  virtual absl::Status Configure(tf::OpKernelContext* context,
                                 decoder::Decoder* decoder) const = 0;

  Mode mode_ = Mode::kStep;
  int flag_input_ = -1;
  std::optional<decoder::Release> release_;  // That of a stored graph's op.

 private:
  absl::Status Run(tf::OpKernelContext* context) const final;
  absl::Status MakeJobs(tf::OpKernelContext* context, int64_t classes,
                        std::vector<decoder::Job>* jobs) const;
  absl::Status ApplySettings(tf::OpKernelContext* context,
                             const decoder::Decoder& common, size_t rows,
                             std::vector<decoder::Decoder>* decoders) const;
  absl::Status SetTranscripts(tf::OpKernelContext* context,
                              const std::vector<decoder::Job>& jobs) const;
  absl::Status SetStreams(tf::OpKernelContext* context,
                          const std::vector<decoder::Job>& jobs) const;

  int64_t top_paths_;
  // These are -1 if the op has no such input or output.
  int logits_, hotword_splits_, text_, trailing_blanks_, token_text_,
      token_spelling_, confidence_, next_beam_, next_weights_;
};

}  // namespace tf_ctc

#endif  // CC_TF_DECODER_KERNEL_H_
