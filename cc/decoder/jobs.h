// Runs text searches, each on one thread.
#ifndef CC_DECODER_JOBS_H_
#define CC_DECODER_JOBS_H_

#include <optional>
#include <vector>

#include "cc/cpu/parallel.h"
#include "cc/decoder/decoder.h"
#include "cc/decoder/streams.h"

namespace tf_ctc::decoder {

// What a job does after its frames. transcripts.h describes all but kStep.
enum class Action {
  kStep,
  kReadPartial,
  kReadFinal,
  kCommitAgreed,
  kCommitBest
};

// A whole utterance is a new stream, with all its frames and kReadFinal.
struct Job {
  const Decoder* decoder;
  Action action;
  std::optional<FramesView> frames = {};  // A batch of one row.
  StreamView stream = {};

  // A read gives `top_paths` of these, and a commit gives one. Missing ones
  // score -inf, and those of a row with bad values score NaN.
  std::vector<Transcript> transcripts = {};
  StreamUpdate update = {};  // A read leaves this empty.
};

Status RunJobs(const cpu::ThreadPool& pool, std::vector<Job>* jobs);

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_JOBS_H_
