// The words of a text as the search sees them.
#ifndef CC_ALIGNER_SCRIPT_H_
#define CC_ALIGNER_SCRIPT_H_

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cc/aligner/token_letters.h"
#include "cc/transcript/written_text.h"

namespace tf_ctc::aligner {

struct ScriptWord {
  // A wildcard is mostly read in half of its words, and never in many more.
  int32_t usual_words() const { return (wildcard_words + 1) / 2; }
  int32_t most_words() const { return wildcard_words + 3; }

  int32_t index;  // Its place among the written words.
  int32_t begin,
      end;         // Its letters in the script, of which it has one or more.
  int32_t tokens;  // The fewest that spell it, or a guess for a wildcard.
  // How many spoken words it may stand for, or 0 if it has no wildcard.
  int32_t wildcard_words;
  bool starts_sentence;
  bool follows_space;
  bool is_romanised = false;
  int32_t sentence = 0;  // Its place among the written sentences.
  // If the tokens can spell its digits, its wildcard stands only for words.
  bool has_spelled_digits = false;
  // Bit i says whether a point stands between its digits i - 1 and i.
  uint32_t points = 0;
};

inline constexpr int32_t kMostCheckedDigits = 32;

// The numbers of some of a text's asides; see WrittenWord.
using Asides = std::set<uint32_t>;

// Words that are only punctuation are left out, as are annotations other than
// the asides that count as `spoken`. A position is an index into
// `letters`, or its size.
struct Script {
  static Script Of(const WrittenText& text, const TokenLetters& tokens,
                   const Asides& spoken = {});

  // Adds a word, whatever its `begin` and `end` were.
  void Add(ScriptWord word, std::u32string_view word_letters);

  std::u32string_view LettersOf(const ScriptWord& word) const {
    return std::u32string_view(letters).substr(word.begin,
                                               word.end - word.begin);
  }
  int32_t size() const { return letters.size(); }

  std::u32string letters;
  std::vector<ScriptWord> words;
  // The written words that no tokens spell, and whether a sentence has little
  // else.
  std::vector<int32_t> foreign_words;
  bool has_foreign_sentence = false;
};

}  // namespace tf_ctc::aligner

#endif  // CC_ALIGNER_SCRIPT_H_
