// What a stream's state records about its hypotheses, in terms that do not
// depend on how a release scores text. With the tokens in the PathLog, this is
// enough to rebuild the search.
//
// These layouts belong to format 6. Changing one needs a new format.
#ifndef CC_DECODER_STORED_STREAM_H_
#define CC_DECODER_STORED_STREAM_H_

#include <cstdint>
#include <vector>

#include "cc/decoder/path_log.h"
#include "cc/ngram/ngram_model.h"

namespace tf_ctc::decoder {

// What a text has earned since the stream began, and where it stands. The first
// six are as in Reading, and `terms` is its TermSums::modelled.
struct StoredText {
  double log_prob, terms, boost;
  uint32_t words, unknown_words;
  ngram::Context context;
  uint32_t pattern_position;
};

// Prefix describes the fields.
struct StoredPrefix {
  double blank, label, total;
  Path to_blank, to_label;
  double log_begun, parent_log_begun;
  float rival_odds;
  int32_t last;
  StoredText text;
};

static_assert(sizeof(StoredText) == 72 && sizeof(StoredPrefix) == 168);

struct StoredStream {
  uint64_t pattern = 0;  // Its fingerprint, or 0.
  double log_peaks = 0;
  ngram::Context start;  // The model's context after the last forced commit.
  std::vector<StoredPrefix> prefixes;
  // Before format 5, the texts' terms and contexts had another meaning.
  bool has_terms = true;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_STORED_STREAM_H_
