// The text search over a batch of streams, a row on each thread.
#ifndef CC_DECODER_BATCH_H_
#define CC_DECODER_BATCH_H_

#include <cstdint>
#include <vector>

#include "cc/core/decoding.h"
#include "cc/core/emissions.h"
#include "cc/cpu/parallel.h"
#include "cc/decoder/streams.h"
#include "cc/decoder/scorer.h"

namespace tf_ctc::cpu::text {

struct Batch {
  lm::Guides guides;
  // One set for all the rows, or one for each.
  std::vector<const lm::HotwordSet*> hotwords;
  BeamOptions options;
  bool follows_lexicon = true;  // See TextBeam.
  int32_t blank = 0;
  std::vector<StreamView> streams;
  ThreadPool pool;
};

// Takes each stream through its frames. Each view is a batch of one row.
Status Advance(const Batch& batch, const std::vector<FramesView>& rows,
               std::vector<StreamUpdate>* updates);

// Gives [B, top_paths] transcripts. Missing ones score -inf, and those of a row
// with bad values score NaN.
Status Read(const Batch& batch, bool final,
            std::vector<Transcript>* transcripts);

// Gives [B] transcripts; see transcripts.h. `force` has an entry for each row.
Status Commit(const Batch& batch, const std::vector<bool>& force,
              std::vector<Transcript>* done,
              std::vector<StreamUpdate>* updates);

}  // namespace tf_ctc::cpu::text

#endif  // CC_DECODER_BATCH_H_
