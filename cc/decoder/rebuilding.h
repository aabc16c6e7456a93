// Rebuilds a search from a stream that was stored with another scorer.
#ifndef CC_DECODER_REBUILDING_H_
#define CC_DECODER_REBUILDING_H_

#include <vector>

#include "cc/core/status.h"
#include "cc/decoder/stored_stream.h"
#include "cc/decoder/text_beam.h"

namespace tf_ctc::decoder {

// Gives a prefix without its node and its parent's hash. It fails if a number
// could derail the search.
Status ToPrefix(const StoredPrefix& stored, size_t classes, Prefix* prefix);

// Scores each prefix anew from its tokens in the state's log, and sets the
// state's `committed`. It gives a text for each, whose readings may be empty.
Status RebuildTexts(const StoredStream& stream, const Scorer& scorer,
                    SearchState* state, std::vector<Prefix>* prefixes,
                    std::vector<TextState>* texts);

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_REBUILDING_H_
