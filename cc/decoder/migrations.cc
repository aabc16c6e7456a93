#include "cc/decoder/migrations.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace tf_ctc::decoder {
namespace {

// Its scores include `bias`, which came from another scorer.
struct PrefixOfFormat1 {
  double total, blank, label;
  char unused[32];
  int32_t last, unused_flag;
  double bias, unused_bound;
  Path to_blank, to_label;
  char unused_scorer_state[112];
};

static_assert(sizeof(PrefixOfFormat1) == kPrefixBytesOfFormat1);

// Formats 4 and 5 have the committed reading, and then each prefix, the end of
// its text, and its readings. Format 5 starts with two more numbers.
struct PrefixOfFormat4 {
  double blank, label, total;
  Path to_blank, to_label;
  uint64_t unused;
  int32_t last, readings;
};

struct TextOfFormat4 {
  char unused[56];
};

struct ReadingOfFormat4 {
  double log_prob, terms, boost;
  uint32_t words, unknown_words;
  ngram::Context context;
  char unused[68];
};

struct TextOfFormat5 {
  double log_begun, parent_log_begun;
  float rival_odds;
  char unused[36];
  uint32_t pattern_position;
  char unused_rest[36];
};

struct ReadingOfFormat5 {
  double log_prob, terms, unused_lead, boost;
  uint32_t words, unknown_words;
  ngram::Context context;
  char unused[76];
};

static_assert(sizeof(ReadingOfFormat4) == 136 && sizeof(TextOfFormat5) == 96 &&
              sizeof(ReadingOfFormat5) == 152);

void Complete(const TextOfFormat4&, StoredPrefix*) {}

void Complete(const TextOfFormat5& text, StoredPrefix* prefix) {
  prefix->log_begun = text.log_begun;
  prefix->parent_log_begun = text.parent_log_begun;
  prefix->rival_odds = text.rival_odds;
  prefix->text.pattern_position = text.pattern_position;
}

void ReadFormat1(std::string_view body, StoredStream* stream) {
  for (PrefixOfFormat1 old; Take(&body, &old);) {
    const double total = old.total - old.bias;
    stream->prefixes.push_back(
        {old.blank - old.bias,
         old.label - old.bias,
         total,
         old.blank == kImpossible ? kNoPath : old.to_blank,
         old.label == kImpossible ? kNoPath : old.to_label,
         total,
         total,
         0,
         old.last,
         {}});
  }
}

template <class OldText, class OldReading>
Status ReadPrefixes(std::string_view body, StoredStream* stream) {
  OldReading reading;
  if (!Take(&body, &reading)) return DamagedStream();
  stream->start = reading.context;
  while (!body.empty()) {
    PrefixOfFormat4 old;
    OldText text;
    if (!Take(&body, &old) || !Take(&body, &text) || !Take(&body, &reading) ||
        size_t(old.readings) - 1 > body.size() / sizeof reading)
      return DamagedStream();
    body.remove_prefix((old.readings - 1) * sizeof reading);
    stream->prefixes.push_back(
        {old.blank,
         old.label,
         old.total,
         old.to_blank,
         old.to_label,
         old.total,
         old.total,
         0,
         old.last,
         {reading.log_prob, reading.terms, reading.boost, reading.words,
          reading.unknown_words, reading.context, 0}});
    Complete(text, &stream->prefixes.back());
  }
  return {};
}

}  // namespace

bool FitsFormat1(const StreamHeader& header, const Guides& guides) {
  const auto fits = [&](bool tokens_are_words) {
    return header.decoder ==
           Mix(Mix(Mix(guides.tokens->size(), tokens_are_words),
                   guides.model ? guides.model->checksum() : 0),
               guides.lexicon ? guides.lexicon->checksum() : 0);
  };
  return fits(false) || fits(true);
}

Status MigrateStream(const StreamHeader& header, std::string_view body,
                     StoredStream* stream) {
  stream->has_terms = header.version() == 5;
  switch (header.version()) {
    case 1:
      ReadFormat1(body, stream);
      return {};
    case 4:
      return ReadPrefixes<TextOfFormat4, ReadingOfFormat4>(body, stream);
    case 5:
      if (Take(&body, &stream->pattern) && Take(&body, &stream->log_peaks))
        return ReadPrefixes<TextOfFormat5, ReadingOfFormat5>(body, stream);
  }
  return DamagedStream();
}

// Before format 5, a token's mean probability stands in for its evidence.
std::vector<PathEntry> MigrateLog(const StreamHeader& header,
                                  const StreamView& view) {
  std::string_view history = header.LogOf(view);
  if (header.version() == 5) return Span<PathEntry>(history).Copy();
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
