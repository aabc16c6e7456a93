// Cuts a text that a person wrote into words and sentences.
#ifndef CC_TRANSCRIPT_WRITTEN_TEXT_H_
#define CC_TRANSCRIPT_WRITTEN_TEXT_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cc/core/status.h"
#include "cc/transcript/annotations.h"

namespace tf_ctc {

// A word ends at white space, or after a dash or dots. In a script without
// spaces it is one character, with its accents and the punctuation beside it.
struct WrittenWord {
  bool is_annotation() const { return aside != 0 || spoken.empty(); }

  std::string_view text;
  // The same without annotations. A word of an aside keeps them.
  std::string_view spoken = {};
  std::string_view romanised = {};
  uint32_t aside = 0;  // The words of one aside share a number above 0.
  bool is_label = false;
  bool follows_space = true;
  bool starts_line = false;
  bool starts_paragraph = false;
  bool is_abbreviation = false;
};

// In a subtitle file, each cue is one, with its number and its times.
struct WrittenSentence {
  std::string_view text;
  size_t first_word, end_word;
};

// Everything here points into the strings that were added.
struct WrittenText {
  // Adds a text and finds its sentences, or adds it as one sentence. It must be
  // UTF-8. A file of another format than those of Annotations is refused.
  Status Add(std::string_view text, bool is_one_sentence);

  // The strings take turns: a word's `spoken`, and then that in Latin letters.
  void Romanise(const std::vector<std::string_view>& pairs);

  std::vector<WrittenWord> words;
  std::vector<WrittenSentence> sentences;

 private:
  Status AddWords(std::string_view text, const Annotations& annotations);
  void FindSpokenParts(std::string_view text, const Annotations& annotations,
                       size_t first);
  std::vector<bool> FindSentenceStarts(size_t first);

  size_t bytes_ = 0;
  std::vector<std::shared_ptr<const std::string>> spoken_parts_;
};

}  // namespace tf_ctc

#endif  // CC_TRANSCRIPT_WRITTEN_TEXT_H_
