// Beam search for text over a batch of streams, on the CPU.
#ifndef CC_CPU_SEARCH_TEXT_SEARCH_H_
#define CC_CPU_SEARCH_TEXT_SEARCH_H_

#include <string>
#include <vector>

#include "cc/core/decoding.h"
#include "cc/core/emissions.h"
#include "cc/cpu/parallel.h"
#include "cc/cpu/search/stream_state.h"
#include "cc/lm/text_scorer.h"
#include "cc/text/words.h"

namespace tf_ctc::cpu {

struct Transcript {
  std::string text;
  std::vector<TimedToken> tokens;
  std::vector<TimedWord> words;
  double score = kImpossible;
  double acoustic_score = kImpossible;
  double lm_score = kImpossible;
};

// Takes each stream through its row of the emissions.
Status AdvanceStreams(const Emissions& emissions, const BeamOptions& options,
                      const lm::TextScorer& scorer,
                      const std::vector<StreamView>& streams,
                      const ThreadPool& pool,
                      std::vector<StreamUpdate>* updates);

// Gives [B, top_paths] different texts, best first. Missing ones score -inf,
// and those of a row with bad values NaN. `final` ends the word and sentence.
Status ReadStreams(const BeamOptions& options, const lm::TextScorer& scorer,
                   int32_t blank, const std::vector<StreamView>& streams,
                   bool final, std::vector<Transcript>* transcripts);

}  // namespace tf_ctc::cpu

#endif  // CC_CPU_SEARCH_TEXT_SEARCH_H_
