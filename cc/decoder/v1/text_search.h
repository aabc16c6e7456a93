// The text search of release 0.1.0. Graphs and files that were stored with it
// still run it, so its results must not change. New ones use cc/cpu/text.
#ifndef CC_DECODER_V1_TEXT_SEARCH_H_
#define CC_DECODER_V1_TEXT_SEARCH_H_

#include <string>
#include <vector>

#include "cc/core/decoding.h"
#include "cc/core/emissions.h"
#include "cc/cpu/parallel.h"
#include "cc/decoder/v1/stream_state.h"
#include "cc/decoder/v1/text_scorer.h"
#include "cc/unicode/words.h"

namespace tf_ctc::cpu::v1 {

// Takes each stream through its row of the emissions.
Status AdvanceStreams(const Emissions& emissions, const BeamOptions& options,
                      const TextScorer& scorer,
                      const std::vector<StreamView>& streams,
                      const ThreadPool& pool,
                      std::vector<StreamUpdate>* updates);

// Gives [B, top_paths] different texts, best first. Missing ones score -inf,
// and those of a row with bad values NaN. `final` ends the word and sentence.
Status ReadStreams(const BeamOptions& options, const TextScorer& scorer,
                   int32_t blank, const std::vector<StreamView>& streams,
                   bool final, std::vector<Transcript>* transcripts);

}  // namespace tf_ctc::cpu::v1

#endif  // CC_DECODER_V1_TEXT_SEARCH_H_
