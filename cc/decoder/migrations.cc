#include "cc/decoder/migrations.h"

#include <cmath>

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

std::vector<PathEntry> ReadOldHistory(std::string_view history) {
  std::vector<PathEntry> entries;
  for (std::array<char, offsetof(PathEntry, evidence)> old;
       Take(&history, &old);) {
    PathEntry& entry = entries.emplace_back();
    std::copy(old.begin(), old.end(), reinterpret_cast<char*>(&entry));
    if (entry.label >= 0 && entry.end > entry.start)
      entry.evidence.log_prob =
          std::log(entry.probabilities / (float(entry.end) - entry.start));
  }
  return entries;
}

Status ReadFormat4(std::string_view body, std::vector<Prefix>* prefixes,
                   ReadingOfFormat4* committed, ReadingOfFormat4* best) {
  if (!Take(&body, committed)) return DamagedStream();
  while (!body.empty()) {
    Prefix& prefix = prefixes->emplace_back();
    std::array<char, kPrefixBytesOfFormat4> old;
    std::array<char, 56> head;
    if (!Take(&body, &old) || !Take(&body, &head)) return DamagedStream();
    std::copy(old.begin(), old.end(), reinterpret_cast<char*>(&prefix));
    if (prefix.node < 1) return DamagedStream();
    for (int32_t i = 0; i < prefix.node; ++i) {
      ReadingOfFormat4 reading;
      if (!Take(&body, &reading)) return DamagedStream();
      if (i == 0 && prefixes->size() == 1) *best = reading;
    }
  }
  return {};
}

Weights MigrateWeights(Weights stored, Release release, ngram::ModelUnit unit,
                       const Alphabet& alphabet) {
  using ngram::ModelUnit;
  const Weights today = DefaultWeights(unit, alphabet);
  const bool subwords = alphabet.has_subwords();
  Weights old = today;
  if (release == Release::k0_1) {
    old = {0.5, unit == ModelUnit::kWord ? -2.5f : 0, 7.5};
  } else if (unit == ModelUnit::kWord) {
    old = subwords ? Weights{0.175, 1.5, 1} : Weights{0.25, 1, 1};
  } else if (unit != ModelUnit::kUnknown) {
    old = {0.2, unit == ModelUnit::kToken ? 0.75f : subwords ? 0 : 0.5f, 0};
  }
  for (const auto weight :
       {&Weights::lm_weight, &Weights::word_bonus, &Weights::unknown_penalty}) {
    if (stored.*weight == old.*weight) stored.*weight = today.*weight;
  }
  return stored;
}

}  // namespace tf_ctc::decoder
