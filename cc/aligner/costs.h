// What an alignment pays where the text and the speech differ.
//
// The unit is the recording's contrast: how far a wrong token typically scores
// below the right one. So one set of costs fits models of any sharpness, and
// tokens of any length. They were tuned on development sets of two speech
// models; docs/benchmarks.md says how.
#ifndef CC_ALIGNER_COSTS_H_
#define CC_ALIGNER_COSTS_H_

namespace tf_ctc::aligner {

// Leaving out one word, and each of its first tokens. Without that limit, it
// would cost less to give up a whole short sentence than its one long word.
inline constexpr double kSkipWord = 0.2;
inline constexpr double kSkipWordToken = 0.5;
inline constexpr int kMostSkipWordTokens = 5;

// Extra speech between two words, and each of its tokens.
inline constexpr double kExtra = 0.2;
inline constexpr double kExtraToken = 0.2;

// A passage is a long stretch of unread text, extra speech or both. It pays at
// each of its two ends, and then less for each token.
inline constexpr double kPassageAtSentence = 0.5;
inline constexpr double kPassageInSentence = 2.5;
inline constexpr double kPassageSpeechToken = 0.1;
// Each word of its text pays by tokens or by letters, whichever is less. Noise
// costs a subword about twice what it costs a letter, so one price for both
// would give up noisy sentences of subwords as unread.
inline constexpr double kPassageTextToken = 0.45;
inline constexpr double kPassageTextLetter = 0.2;

// A wildcard stands for a word whose tokens are unknown. It pays for the time
// that one token takes, for starting inside a heard word, and for each token
// past its usual number of words. With the time, that is just below the price
// of extra speech, so that a wildcard gains little by taking more than its own.
inline constexpr double kWildcardTime = 0.05;
inline constexpr double kWildcardInWord = 0.3;
inline constexpr double kWildcardOverflowToken = 0.13;
// A longer heard word counts as several, as for a model that writes no spaces.
inline constexpr int kLongestHeardWord = 8;

// Silence is deep once nothing is heard, even faintly, for the time of this
// many tokens on both sides. A word that spans it pays for the time of each
// token.
inline constexpr double kShallowSilenceTokens = 6;
inline constexpr double kSilenceInWord = 0.5;

// No class scores more than this many nats below its frame's best, so that one
// probability of zero does not rule a word out.
inline constexpr float kLowestScore = -40;

}  // namespace tf_ctc::aligner

#endif  // CC_ALIGNER_COSTS_H_
