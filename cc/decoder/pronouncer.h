// Reads tokens as the pronunciations in a lexicon, and scores their words.
#ifndef CC_DECODER_PRONOUNCER_H_
#define CC_DECODER_PRONOUNCER_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "cc/decoder/word_scorer.h"

namespace tf_ctc::decoder {

// The words that a pronouncing lexicon has read. A search does not keep them,
// but finds them afterwards by going over its tokens again.
struct WordTrace {
  struct Entry {
    int32_t previous;
    std::string_view word;
    int64_t end;      // The number of tokens up to the word's last.
    Reading reading;  // The reading right after the word.
  };

  int64_t tokens = 0;
  std::vector<Entry> entries;
};

class Pronouncer {
 public:
  // `scorer` is null unless the model is of words.
  Pronouncer(const Guides& guides, const WordScorer* scorer)
      : guides_(guides), scorer_(scorer) {}

  // A word is scored at its last token, with a reading for each homophone.
  // `trace` may be null.
  void Extend(int32_t token, TextState* state, WordTrace* trace) const;

  // Drops the readings that stop inside a word.
  void Finish(TextState* state) const;

 private:
  void ScoreWord(std::string_view word, Reading* reading) const;

  const Guides& guides_;
  const WordScorer* const scorer_;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_PRONOUNCER_H_
