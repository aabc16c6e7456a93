// The ops that work on a language model or a lexicon alone.

#include "cc/decoder/decoder.h"
#include "cc/tf/derived_data.h"
#include "cc/tf/shapes.h"
#include "cc/tf/text_tensors.h"

namespace tf_ctc {
namespace {

// A word that the model lacks is looked up again in the letter case `fold_to`.
REGISTER_OP("TfCtcScoreText")
    .Input("texts: string")
    .Input("language_model: int64")
    .CTC_KEEPER_INPUT.Attr("fold_to: {'same', 'upper', 'lower'} = 'same'")
    .Output("log_probs: float")
    .SetShapeFn([](InferenceContext* c) {
      c->set_output(0, c->input(0));
      return absl::OkStatus();
    });

class ScoreTextKernel : public KeepingKernel {
 public:
  explicit ScoreTextKernel(tf::OpKernelConstruction* c) : KeepingKernel(c) {
    OP_REQUIRES_OK(
        c, GetChoice(c, "fold_to", {"same", "upper", "lower"}, &fold_to_));
  }

 private:
  absl::Status Run(tf::OpKernelContext* context) const override {
    std::shared_ptr<const decoder::Model> model;
    TF_RETURN_IF_ERROR(KeeperOf(context).GetTables(context->input(1), &model));
    if (!model)
      return absl::InvalidArgumentError("the language model is empty");
    tf::Tensor* scores;
    TF_RETURN_IF_ERROR(
        context->allocate_output(0, context->input(0).shape(), &scores));
    float* score = scores->flat<float>().data();
    for (const std::string_view text : StringsOf(context->input(0)))
      *score++ = model->ScoreSentence(text, fold_to_);
    return absl::OkStatus();
  }

  LetterCase fold_to_;
};

// Only graphs that release 0.1.0 stored have this op.
REGISTER_OP("TfCtcBuildLexicon")
    .Input("words: string")
    .Output("lexicon: int64")
    .SetShapeFn(VectorsShape);

class BuildLexiconKernel : public Kernel {
  using Kernel::Kernel;

  absl::Status Run(tf::OpKernelContext* context) const override {
    return SetVector(context, 0,
                     decoder::Lexicon::Build(StringsOf(context->input(0))));
  }
};

REGISTER_KERNEL_BUILDER(Name("TfCtcScoreText").Device(tf::DEVICE_CPU),
                        ScoreTextKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcBuildLexicon").Device(tf::DEVICE_CPU),
                        BuildLexiconKernel);

}  // namespace
}  // namespace tf_ctc
