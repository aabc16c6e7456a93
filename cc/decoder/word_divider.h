// Cuts a text into words, for a model of words and for a list of allowed words.
//
// A space always ends a word. A letter after a mark, or a letter of a script
// without spaces, may either go on with the word or start another. The divider
// then makes a reading for each, and drops those that the list does not allow.
#ifndef CC_DECODER_WORD_DIVIDER_H_
#define CC_DECODER_WORD_DIVIDER_H_

#include <cstdint>
#include <vector>

#include "cc/decoder/word_scorer.h"

namespace tf_ctc::decoder {

class WordDivider {
 public:
  // `scorer` is null unless the model is of words.
  WordDivider(const Guides& guides, const WordScorer* scorer);

  // It updates the tail's marks and last letter too.
  void Extend(const Letter& letter, TextState* state) const;

  // Lets the text end in the first part of a listed word and a hyphen.
  void AllowBrokenWord(TextState* state) const;

 private:
  void AddMark(const Letter& mark, Reading* reading) const;
  void AddLetterToEach(const Letter& letter, TextState* state) const;
  void BeginWord(const Letter& letter, const TextTail& tail, Reading reading,
                 std::vector<Reading>* readings) const;
  // These two return false if the list has no such word.
  bool AddLetter(const Letter& letter, uint32_t listed_code,
                 Reading* reading) const;
  bool EndWord(const TextTail& tail, uint32_t next, Reading* reading) const;

  const WordScorer* const scorer_;
  const Trie* const list_;  // It is null unless the lexicon is a list of words.
  // Without any word boundary, as on licence plates, the text is one entry.
  const bool marks_are_letters_;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_WORD_DIVIDER_H_
