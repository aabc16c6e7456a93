// Aligns texts as people write them with recordings that may differ from them.
// docs/architecture.md outlines the steps.
#ifndef CC_ALIGNER_ALIGNER_H_
#define CC_ALIGNER_ALIGNER_H_

#include <vector>

#include "cc/aligner/timing.h"
#include "cc/cpu/parallel.h"

namespace tf_ctc::aligner {

// Each of `rows` has a batch size of 1 and a class for each token. In a row
// with bad values, nothing is spoken and every confidence is NaN.
std::vector<Timings> AlignTexts(const std::vector<FramesView>& rows,
                                const std::vector<WrittenText>& texts,
                                const TokenLetters& tokens, InputKind kind,
                                const cpu::ThreadPool& pool);

}  // namespace tf_ctc::aligner

#endif  // CC_ALIGNER_ALIGNER_H_
