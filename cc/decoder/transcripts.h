// Reads texts, scores and times out of a search.
#ifndef CC_DECODER_TRANSCRIPTS_H_
#define CC_DECODER_TRANSCRIPTS_H_

#include <cstdint>

#include "cc/core/status.h"
#include "cc/decoder/streams.h"
#include "cc/decoder/text_beam.h"

namespace tf_ctc::decoder {

// Fills `count` transcripts with different texts, best first. Missing ones are
// left as they are. After a frame with bad values, their scores are NaN.
// `final` ends the last word and the sentence.
Status ReadTranscripts(const Scorer& scorer, const SearchState& state,
                       bool final, int64_t count, Transcript* transcripts);

// Moves the whole words on which all prefixes agree from the state to `done`.
// `done` has the best text's scores.
Status CommitAgreed(const Scorer& scorer, SearchState* state, Transcript* done);

// Moves the best final text to `done`, and goes on from its end alone. Bad
// frames before it are forgotten.
Status CommitBest(const Scorer& scorer, SearchState* state, Transcript* done);

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_TRANSCRIPTS_H_
