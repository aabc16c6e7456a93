// A text search between two chunks, as plain bytes.
#ifndef CC_CPU_SEARCH_STREAM_STATE_H_
#define CC_CPU_SEARCH_STREAM_STATE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cc/core/status.h"
#include "cc/cpu/search/score_offset.h"
#include "cc/cpu/search/text_trail.h"

namespace tf_ctc::cpu {

// One row's state. Both parts may have padding at the end. A beam that is empty
// or zero is that of a new stream.
struct StreamView {
  std::string_view beam;
  std::string_view history;  // The PathLog's entries.
};

// A row's next state. Its history is `inherited`, which is part of the old one,
// and then `added`.
struct StreamUpdate {
  std::string beam;
  std::string_view inherited;
  std::vector<PathEntry> added;
};

// The parts of a search that are not in its trail.
struct SearchScores {
  std::vector<PrefixScores> prefixes;
  ScoreOffset offset;
};

// Weights and hotwords may have changed since the state was saved.
Status LoadStream(const StreamView& stream, const lm::TextScorer& scorer,
                  int64_t beam_width, SearchScores* scores, TextTrail* trail);

StreamUpdate SaveStream(const lm::TextScorer& scorer,
                        const SearchScores& scores, TextTrail* trail);

// Recomputes the checksum, as SaveStream does.
void SealStream(std::string* beam);

Status DamagedStream();

}  // namespace tf_ctc::cpu

#endif  // CC_CPU_SEARCH_STREAM_STATE_H_
