// The fixed terms of a text's score, in nats before `lm_weight` multiplies
// them. docs/text-decoding.md defines the score, and docs/benchmarks.md says
// how these were chosen.
#ifndef CC_DECODER_SCORE_CONSTANTS_H_
#define CC_DECODER_SCORE_CONSTANTS_H_

namespace tf_ctc::decoder {

// A model charges for every character, so on its own it prefers the shortest
// reading. These give back about as much.
inline constexpr double kLetterCredit = 2.5;
inline constexpr double kMarkCredit = 4;
inline constexpr double kSpaceCredit = 6;  // Only with a model of characters.

// A model's own estimate of <unk> is often arbitrary, so its unigram counts as
// at least this.
inline constexpr double kLeastUnknownWord = -6;
inline constexpr double kLeastUnknownUnit = -10;  // For characters and tokens.

// The floors for one letter of an unknown word, and for the whole spelling of
// one that a hotword or the lexicon has.
inline constexpr double kLeastLetter = -5;
inline constexpr double kLeastListedSpelling = -5;

// Input may start and stop inside a sentence, as a line of print does. Without
// these, a model would add a capital and a full stop to make a sentence of it.
// The first is the floor for </s>. With a model of characters, either end of
// the text may also count as a space, at the cost of the second.
inline constexpr double kLeastSentenceEnd = -3;
inline constexpr double kInsideSentence = -1;

// For a word that the model has only in another letter case, or with other
// marks at one end.
inline constexpr double kOtherCase = -8;
inline constexpr double kOtherAffix = -0.5;

// For each mark at a word's end, if the model attaches that mark to words.
inline constexpr double kAttachedMark = -1;
// For an apostrophe that alone ends a word, unless the model has it there. With
// its credit, a search would cut "let's" short to the likelier word "let'".
inline constexpr double kLoneApostrophe = -kMarkCredit;
// For the full-width form of a mark that the model has only in ASCII, on top of
// that mark's own cost.
inline constexpr double kFullWidthMark = -2;
// For two words with a mark such as a comma, but no space, between them.
inline constexpr double kMissingSpace = -10;

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_SCORE_CONSTANTS_H_
