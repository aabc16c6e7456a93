// Reads what earlier releases stored in streams and in graphs.
#ifndef CC_DECODER_MIGRATIONS_H_
#define CC_DECODER_MIGRATIONS_H_

#include <cstddef>
#include <string_view>
#include <vector>

#include "cc/decoder/decoder.h"
#include "cc/decoder/text_beam.h"

namespace tf_ctc::decoder {

// Its scores include `bias`, which came from another scorer.
struct PrefixOfFormat1 {
  double total, blank, label;
  char unused[32];
  int32_t last, unused_flag;
  double bias, unused_bound;
  Path to_blank, to_label;
  char unused_scorer_state[112];
};

static_assert(sizeof(PrefixOfFormat1) == 240);

// Gives the prefixes of a stream in format 1, without their nodes.
Status ReadFormat1(uint64_t fingerprint, std::string_view body,
                   const Guides& guides, std::vector<Prefix>* prefixes);

// Gives the entries of a history in format 1 or 4. A token's mean probability
// stands in for its evidence.
std::vector<PathEntry> ReadOldHistory(std::string_view history);

// A Prefix in format 4 is this many bytes of today's.
inline constexpr size_t kPrefixBytesOfFormat4 = offsetof(Prefix, log_begun);

// The parts of a Reading in format 4 that mean what they do today.
struct ReadingOfFormat4 {
  double log_prob, unused, boost;
  uint32_t words, unknown_words;
  ngram::Context context;
  char unused_rest[68];
};

static_assert(sizeof(ReadingOfFormat4) == 136);

// Gives the prefixes of a stream in format 4, without their nodes. It also
// gives the committed reading, and that of the best prefix.
Status ReadFormat4(std::string_view body, std::vector<Prefix>* prefixes,
                   ReadingOfFormat4* committed, ReadingOfFormat4* best);

// The values are the versions of the searches that these releases stored.
enum class Release : int32_t { k0_1 = 1, k0_2 = 2 };

// Each weight that was only that release's default becomes today's.
Weights MigrateWeights(Weights stored, Release release, ngram::ModelUnit unit,
                       const Alphabet& alphabet);

inline void MigrateWeights(Release release, Decoder* decoder) {
  decoder->weights = MigrateWeights(
      decoder->weights, release,
      decoder->model ? decoder->classes->unit : ngram::ModelUnit::kUnknown,
      decoder->classes->texts.alphabet());
}

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_MIGRATIONS_H_
