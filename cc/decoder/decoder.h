// All that a text search needs besides its frames.
#ifndef CC_DECODER_DECODER_H_
#define CC_DECODER_DECODER_H_

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cc/core/decoding.h"
#include "cc/core/loss_problem.h"
#include "cc/core/system.h"
#include "cc/decoder/scorer.h"

namespace tf_ctc::decoder {

// A language model whose checksum is right, with what is derived from it.
class Model : public ngram::NgramModel {
 public:
  // These are made on first use, since only a search needs them.
  const ModelProfile& profile() const;
  const WordModel& word_model() const;

 private:
  mutable std::once_flag profile_once_, word_model_once_;
  mutable std::optional<ModelProfile> profile_;
  mutable std::optional<WordModel> word_model_;
};

// These check the tables, and give views of them. Empty tables give null.
Status OpenTables(std::string_view tables, std::shared_ptr<const Model>* model);
Status OpenTables(std::string_view tables,
                  std::shared_ptr<const Lexicon>* lexicon);

// A vocabulary's classes, and how a language model's words relate to them.
struct Classes {
  // Without `names`, the spellings stand for them.
  Classes(const Spellings& spellings, const Spellings& names,
          ngram::ModelUnit unit, const Spellings& unit_words);

  const TokenTexts texts;
  const std::vector<std::string>
      names;  // The tokens as the vocabulary has them.
  const ngram::ModelUnit unit;
  const std::vector<std::string> unit_words;  // See Guides.
  mutable PatternCache patterns;
};

// Copies are cheap, since they share the large parts. A call with settings
// of its own runs on a copy.
struct Decoder {
  // Nothing else may be asked of a decoder that fails this.
  Status Check() const;

  // It needs the classes and the lexicon. It leaves out the phrases that the
  // tokens cannot spell, and lists them in `skipped`.
  Status SetHotwords(std::vector<Hotword> given,
                     std::vector<std::string_view>* skipped = nullptr);

  // It needs the classes. An empty source stands for no pattern.
  Status SetPattern(std::string_view source) {
    return classes->patterns.Get(source, classes->texts.spellings(), &pattern);
  }

  // The decoder must outlive it.
  Scorer MakeScorer() const;

  bool pronounces() const { return lexicon && lexicon->is_pronouncing(); }

  system::SharedBytes file;  // It is empty unless OpenDecoder has set it.
  std::shared_ptr<const Classes> classes;
  std::shared_ptr<const Model> model;
  std::shared_ptr<const Lexicon> lexicon;
  std::shared_ptr<const HotwordSet> hotwords;
  std::shared_ptr<const Pattern> pattern;
  Weights weights;
  Calibration calibration;
  std::optional<ScoreConstants> constants;  // Only for fitting them.
  BeamOptions options;  // `input_kind` stands in for its `normalize`.
  InputKind input_kind = InputKind::kAuto;
  int64_t blank = 0;
  // Whether the token threshold gives way to a lexicon; see GuidedClasses. It
  // always gives way to hotwords.
  bool follows_lexicon = true;
};

// There is a boost for each phrase, or one for all.
Status ListHotwords(const std::vector<std::string_view>& phrases,
                    Span<float> boosts, std::vector<Hotword>* hotwords);

// `unit` is kUnknown without a language model.
Weights DefaultWeights(ngram::ModelUnit unit, const Alphabet& alphabet);

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_DECODER_H_
