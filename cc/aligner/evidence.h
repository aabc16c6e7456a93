// Decides which of the placed sentences were really spoken.
//
// The more places a sentence could have had, the better it fits one of them by
// luck. So a sentence's evidence, which grows with its fit and its length, is
// weighed against the gaps around it: the text and the speech that are left
// over. A gap costs the logarithm of its size. A sentence that stands alone in
// a long recording cuts one large gap into two, and has to pay for that. One
// that goes on where another ends costs nothing.
//
// The chain of sentences with the most evidence, less its gaps, is proven. A
// sentence close to a proven one needs only to fit better than luck would.
#ifndef CC_ALIGNER_EVIDENCE_H_
#define CC_ALIGNER_EVIDENCE_H_

#include <vector>

#include "cc/aligner/sentence_fit.h"

namespace tf_ctc::aligner {

// Gives a flag for each of `fits`.
std::vector<bool> FindSpoken(const std::vector<SentenceFit>& fits,
                             const Recording& recording,
                             const TokenLetters& tokens, const Script& script);

}  // namespace tf_ctc::aligner

#endif  // CC_ALIGNER_EVIDENCE_H_
