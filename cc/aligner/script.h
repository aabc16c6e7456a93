// The words of a text as the search sees them.
#ifndef CC_ALIGNER_SCRIPT_H_
#define CC_ALIGNER_SCRIPT_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cc/aligner/token_letters.h"
#include "cc/unicode/written_text.h"

namespace tf_ctc::aligner {

struct ScriptWord {
  int32_t index;  // Its place among the written words.
  int32_t begin,
      end;         // Its letters in the script, of which it has one or more.
  int32_t tokens;  // The fewest that spell it, or a guess for a wildcard.
  // How many spoken words it may stand for, or 0 if it has no wildcard.
  int32_t wildcard_words;
  bool starts_sentence;
  bool follows_space;
};

// Words that are only punctuation are left out. A position is an index into
// `letters`, or its size.
struct Script {
  static Script Of(const WrittenText& text, const TokenLetters& tokens);

  // Adds a word, whatever its `begin` and `end` were.
  void Add(ScriptWord word, std::u32string_view word_letters);

  std::u32string_view LettersOf(const ScriptWord& word) const {
    return std::u32string_view(letters).substr(word.begin,
                                               word.end - word.begin);
  }
  int32_t size() const { return letters.size(); }

  std::u32string letters;
  std::vector<ScriptWord> words;
};

}  // namespace tf_ctc::aligner

#endif  // CC_ALIGNER_SCRIPT_H_
