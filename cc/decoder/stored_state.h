// A search between two chunks, as plain bytes. docs/architecture.md describes
// them.
#ifndef CC_DECODER_STORED_STATE_H_
#define CC_DECODER_STORED_STATE_H_

#include <cstdint>

#include "cc/core/status.h"
#include "cc/decoder/streams.h"
#include "cc/decoder/text_beam.h"

namespace tf_ctc::decoder {

// The weights and the hotwords may have changed since the state was saved. It
// may also be in an earlier format. `state` refers to the stream's bytes.
Status LoadState(const StreamView& view, const Scorer& scorer, int32_t blank,
                 int64_t beam_width, SearchState* state);

// Starts a text in a state that has no prefixes.
void AddEmptyPrefix(const Scorer& scorer, int32_t blank, SearchState* state);

StreamUpdate SaveState(const Scorer& scorer, int32_t blank,
                       const SearchState& state);

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_STORED_STATE_H_
