// A text search between two chunks, as plain bytes.
#ifndef CC_DECODER_V1_STREAM_STATE_H_
#define CC_DECODER_V1_STREAM_STATE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cc/core/status.h"
#include "cc/decoder/streams.h"
#include "cc/decoder/v1/text_trail.h"

namespace tf_ctc::cpu::v1 {

struct StoredPrefix {
  PrefixScores scores;
  TextMark mark;
};

static_assert(sizeof(StoredPrefix) == kV1PrefixBytes);

// Identifies the decoder that wrote a state. That is all that version 2
// changed: version 1 knew the vocabulary only by its size.
inline uint64_t Fingerprint(uint64_t version, uint64_t tables_hash,
                            uint64_t spellings_hash, int32_t blank) {
  return version == 1 ? tables_hash
                      : Mix(Mix(tables_hash, spellings_hash), blank);
}

// The parts of a search that are not in its trail.
struct SearchScores {
  std::vector<PrefixScores> prefixes;
  ScoreOffset offset;
};

// Weights and hotwords may have changed since the state was saved.
Status LoadStream(const StreamView& stream, const TextScorer& scorer,
                  int64_t beam_width, SearchScores* scores, TextTrail* trail);

StreamUpdate SaveStream(const TextScorer& scorer, const SearchScores& scores,
                        TextTrail* trail);

}  // namespace tf_ctc::cpu::v1

#endif  // CC_DECODER_V1_STREAM_STATE_H_
