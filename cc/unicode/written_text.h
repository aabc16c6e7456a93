// Cuts a text that a person wrote into words and sentences.
#ifndef CC_UNICODE_WRITTEN_TEXT_H_
#define CC_UNICODE_WRITTEN_TEXT_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "cc/core/status.h"

namespace tf_ctc {

// A word is a run of characters between white space. In a script without
// spaces it is one character, with its accents and the punctuation beside it.
struct WrittenWord {
  std::string_view text;
  bool follows_space = true;
  bool starts_paragraph = false;
  bool is_abbreviation = false;
};

struct WrittenSentence {
  std::string_view text;
  size_t first_word, end_word;
};

// Everything here points into the strings that were added.
struct WrittenText {
  // Adds a text and finds its sentences, or adds it as one sentence. It must be
  // UTF-8.
  Status Add(std::string_view text, bool is_one_sentence);

  std::vector<WrittenWord> words;
  std::vector<WrittenSentence> sentences;
  size_t bytes = 0;
};

}  // namespace tf_ctc

#endif  // CC_UNICODE_WRITTEN_TEXT_H_
