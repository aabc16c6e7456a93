#include "cc/decoder/migrations.h"

#include "cc/decoder/streams.h"

namespace tf_ctc::decoder {

Status ReadFormat1(uint64_t fingerprint, std::string_view body,
                   const Guides& guides, std::vector<Prefix>* prefixes) {
  const auto fits = [&](bool tokens_are_words) {
    return fingerprint == Mix(Mix(Mix(guides.tokens->size(), tokens_are_words),
                                  guides.model ? guides.model->checksum() : 0),
                              guides.lexicon ? guides.lexicon->checksum() : 0);
  };
  if (!fits(false) && !fits(true)) return ForeignStream();
  for (PrefixOfFormat1 old; Take(&body, &old);) {
    prefixes->push_back(
        {old.blank - old.bias, old.label - old.bias, old.total - old.bias,
         old.blank == kImpossible ? kNoPath : old.to_blank,
         old.label == kImpossible ? kNoPath : old.to_label, 0, old.last, 0});
  }
  return {};
}

Weights MigrateWeights(Weights stored, ngram::ModelUnit unit,
                       const Alphabet& alphabet) {
  const Weights old = {0.5, unit == ngram::ModelUnit::kWord ? -2.5f : 0, 7.5};
  const Weights today = DefaultWeights(unit, alphabet);
  for (const auto weight :
       {&Weights::lm_weight, &Weights::word_bonus, &Weights::unknown_penalty}) {
    if (stored.*weight == old.*weight) stored.*weight = today.*weight;
  }
  return stored;
}

}  // namespace tf_ctc::decoder
