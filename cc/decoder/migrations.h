// Reads what earlier releases stored in streams and in graphs.
#ifndef CC_DECODER_MIGRATIONS_H_
#define CC_DECODER_MIGRATIONS_H_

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

// Each weight that was only the default of release 0.1.0 becomes today's.
Weights MigrateWeights(Weights stored, ngram::ModelUnit unit,
                       const Alphabet& alphabet);

inline void MigrateWeights(Decoder* decoder) {
  decoder->weights = MigrateWeights(
      decoder->weights,
      decoder->model ? decoder->classes->unit : ngram::ModelUnit::kUnknown,
      decoder->classes->texts.alphabet());
}

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_MIGRATIONS_H_
