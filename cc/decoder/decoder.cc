#include "cc/decoder/decoder.h"

#include <cmath>

#include "cc/ngram/tables.h"
#include "cc/tokenizer/respelling.h"

namespace tf_ctc::decoder {
namespace {

using ngram::ModelUnit;

// Beyond this, a weight would cost the acoustic scores their precision.
constexpr double kLargestWeight = 1e6;

template <class T>
Status Open(std::string_view tables, ngram::TableKind kind,
            std::shared_ptr<const T>* opened) {
  if (tables.empty()) return {};
  CTC_RETURN_IF_ERROR(ngram::VerifyTables(tables, kind));
  const auto made = std::make_shared<T>();
  *opened = made;
  return T::Open(tables, made.get());
}

Status CheckWeight(const char* name, double value, double lowest) {
  if (value >= lowest && value <= kLargestWeight) return {};
  return InvalidArgument(name, " is ", value, ", but must be between ", lowest,
                         " and ", kLargestWeight);
}

std::vector<std::string> Copied(const Spellings& texts) {
  return {texts.begin(), texts.end()};
}

}  // namespace

const ModelProfile& Model::profile() const {
  std::call_once(profile_once_, [this] { profile_.emplace(*this); });
  return *profile_;
}

const WordModel& Model::word_model() const {
  std::call_once(word_model_once_,
                 [this] { word_model_.emplace(*this, profile()); });
  return *word_model_;
}

Status OpenTables(std::string_view tables,
                  std::shared_ptr<const Model>* model) {
  return Open(tables, ngram::TableKind::kLanguageModel, model);
}

Status OpenTables(std::string_view tables,
                  std::shared_ptr<const Lexicon>* lexicon) {
  return Open(tables, ngram::TableKind::kLexicon, lexicon);
}

Classes::Classes(const Spellings& spellings, const Spellings& names,
                 ModelUnit unit, const Spellings& unit_words)
    : texts(spellings),
      names(Copied(names.empty() ? spellings : names)),
      unit(unit),
      unit_words(Copied(unit_words)) {}

Status Decoder::Check() const {
  const size_t count = classes->texts.size();
  if (static_cast<uint64_t>(blank) >= count)
    return InvalidArgument("blank_index ", blank, " is out of range for ",
                           count, " classes");
  const size_t unit_words = classes->unit == ModelUnit::kToken
                                ? count
                                : classes->unit == ModelUnit::kCharacter;
  if (classes->names.size() != count ||
      (model && (classes->unit == ModelUnit::kUnknown ||
                 classes->unit_words.size() != unit_words))) {
    return InvalidArgument(
        "the tokens, their spellings and the language model's unit do not fit "
        "together");
  }
  if (pattern && pronounces())
    return InvalidArgument(
        "a pattern cannot be used with a lexicon of pronunciations, whose "
        "words the tokens do not spell");
  CTC_RETURN_IF_ERROR(CheckBeamOptions(options));
  CTC_RETURN_IF_ERROR(CheckWeight("lm_weight", weights.lm_weight, 0));
  CTC_RETURN_IF_ERROR(
      CheckWeight("word_bonus", weights.word_bonus, -kLargestWeight));
  return CheckWeight("unknown_penalty", weights.unknown_penalty,
                     -kLargestWeight);
}

Status Decoder::SetHotwords(std::vector<Hotword> given,
                            std::vector<std::string_view>* skipped) {
  const Alphabet& alphabet = classes->texts.alphabet();
  FillDefaultBoosts(&given);
  // Of equal phrases the first counts, so further forms follow all the others.
  std::vector<std::pair<std::string, float>> first, further;
  for (const auto& [phrase, boost] : given) {
    CTC_RETURN_IF_ERROR(
        CheckWeight("a hotword's boost", boost, -kLargestWeight));
    std::vector<std::string> forms = pronounces()
                                         ? std::vector{std::string(phrase)}
                                         : MatchedForms(alphabet, phrase);
    if (forms.empty() && skipped) skipped->push_back(phrase);
    for (size_t i = 0; i < forms.size(); ++i)
      (i == 0 ? first : further).emplace_back(std::move(forms[i]), boost);
  }
  std::vector<Hotword> all;
  for (const auto* list : {&first, &further}) {
    for (const auto& [phrase, boost] : *list) all.push_back({phrase, boost});
  }
  hotwords =
      std::make_shared<HotwordSet>(all, alphabet.has_space() || pronounces());
  return {};
}

Scorer Decoder::MakeScorer() const {
  Guides guides;
  guides.tokens = &classes->texts;
  guides.hotwords = hotwords.get();
  guides.model = model.get();
  if (model) {
    guides.unit = classes->unit;
    guides.profile = &model->profile();
    guides.constants = constants.value_or(ScoreConstants::For(guides.unit));
  }
  if (guides.unit == ModelUnit::kWord) guides.word_model = &model->word_model();
  guides.unit_words = &classes->unit_words;
  guides.lexicon = lexicon.get();
  guides.pattern = pattern.get();
  guides.calibration = calibration;
  guides.weights = weights;
  // Other decoders write the penalty as a negative score.
  guides.weights.unknown_penalty = std::abs(weights.unknown_penalty);
  return Scorer(guides);
}

Status ListHotwords(const std::vector<std::string_view>& phrases,
                    Span<float> boosts, std::vector<Hotword>* hotwords) {
  if (boosts.size() != phrases.size() && boosts.size() != 1)
    return InvalidArgument("there are ", phrases.size(), " hotwords, but ",
                           boosts.size(), " boosts");
  for (size_t i = 0; i < phrases.size(); ++i)
    hotwords->push_back({phrases[i], boosts[boosts.size() == 1 ? 0 : i]});
  return {};
}

Weights DefaultWeights(ModelUnit unit, const Alphabet& alphabet) {
  if (unit == ModelUnit::kUnknown) return {0.5, 0, 0};
  const Weights whole =
      unit == ModelUnit::kWord ? Weights{0.47, 1.07, 0} : Weights{0.55, 0, 0};
  // An acoustic model that writes subwords has learnt much about words itself.
  const float share = alphabet.is_of_subwords() ? 0.5 : 1;
  return {share * whole.lm_weight, share * whole.word_bonus, 0};
}

}  // namespace tf_ctc::decoder
