// All that the score of a text's continuation depends on.
//
// A "mark" is a punctuation mark or a symbol. A "term" is what the language
// model adds for a word, a character or a token, before `lm_weight` multiplies
// it. docs/architecture.md defines the terms and foreign passages.
#ifndef CC_DECODER_TEXT_STATE_H_
#define CC_DECODER_TEXT_STATE_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "cc/decoder/word_model.h"
#include "cc/ngram/ngram_model.h"
#include "cc/unicode/letter.h"

namespace tf_ctc::decoder {

// A stream's state has a snapshot of the structs below, which have no padding.
// Raise this whenever their layout or their meaning changes. Streams with
// another number are then rebuilt from their tokens.
inline constexpr uint64_t kTextStateVersion = 1;

// What may end after the last thing that the model has scored.
enum class Boundary : uint8_t { kNothing, kWord, kSentence };

// The best sums of a text's terms, over all the ways to choose its foreign
// passages. There is one for each way in which the text can end.
struct TermSums {
  // Adds a term that the text gets only outside a foreign passage.
  void Add(double term) {
    modelled += term;
    code_lead -= term;
    language_lead -= term;
  }
  double foreign_lead() const { return std::max(code_lead, language_lead); }

  double modelled;  // The sum if the text does not end in a foreign passage.
  // How much higher the sum is if it ends in a passage of codes, and if it ends
  // in a passage of any other foreign text.
  double code_lead, language_lead;
};

// One way to cut a text into the model's words. Most texts have just one. There
// are more where a script has no spaces, where a mark may lie inside a word or
// end it, and where a pronunciation has several words.
struct Reading {
  double log_prob;  // The n-gram model's score of the finished words.
  TermSums sums;
  double boost;  // The sum for the finished hotwords and the pronunciations.
  uint32_t words;
  uint32_t unknown_words;
  ngram::Context context;
  uint32_t hotword_node;
  // A model of characters scores a space only once more text follows. With a
  // pronouncing lexicon, this says that a separator must come next.
  uint8_t owes_space;
  Boundary boundary;
  // How many of the context's oldest words no longer matter, because no n-gram
  // has them together with the later ones. Scores do not rely on this, since an
  // odd model may hold an n-gram without its context; only pruning does.
  uint16_t spent_context;
  int32_t last_word;  // The entry in a WordTrace, if one is being made.

  // The unfinished word. Its nodes are in the tries of the model's cores, of
  // the lexicon and of the hotwords' words. They have followed every letter and
  // mark since the word began.
  struct Word {
    uint32_t model_node, lexicon_node, hot_node;
    uint32_t core_node;  // The model's node at the last letter that is no mark.
    uint32_t core_hash;
    Affix before;
    float spelled;  // The log-probability of its letters so far.
    float cased;    // The log-probability of their being capitals or not.
    float credit;   // The sum of their credits.
    RecentLetters recent;
    RecentCases cases;
    // These are 0 or 1. A damaged state may have any byte, so none is a bool.
    uint8_t has_begun;
    uint8_t is_in_lexicon, is_hot;  // Whether it would be, if it ended now.
    uint8_t is_number;  // The model is of prose, and the word has only digits.
    uint8_t follows_number;
    uint8_t in_capitals;  // It follows two capitals, and has no small letter.
    // Its letters, up to 255, for as long as it is no code; see WordShape.
    uint8_t ordinary_letters;
    uint8_t unused[5];
  } word;
};

// What the characters since the last space look like. A code has a digit, a
// capital, or between its letters a mark other than a hyphen or an apostrophe.
enum class WordShape : uint8_t { kEmpty, kOrdinary, kOrdinaryAndMark, kCode };

// What identifies a text, and how it ends. All its readings share this.
struct TextTail {
  static constexpr uint32_t kMostMarks = 4;

  bool HasRecentWord(uint16_t hash) const {
    return recent_words[0] == hash || recent_words[1] == hash ||
           recent_words[2] == hash;
  }
  void BeginWord() {
    recent_words = {0, recent_words[0], recent_words[1]};
    ++word_count;
  }
  // Updates what identifies the text. Repeated spaces count as one.
  void AddBytes(std::string_view bytes) {
    for (const uint8_t byte : bytes) {
      const bool after_space = (recent_bytes & 0xff) == ' ';
      if (byte == ' ' && after_space) continue;
      recent_bytes = recent_bytes << 8 | byte;
      if (byte == ' ') continue;
      text_hash = Mix(text_hash, after_space << 8 | byte);
      if (after_space) BeginWord();
      recent_words[0] = recent_words[0] * 263 + byte;
    }
  }
  // Updates the rest, except for the marks, which WordDivider keeps.
  // Capitals mean nothing unless the tokens have `both_cases`.
  void Add(const Letter& letter, bool both_cases) {
    previous = letter.kind;
    if (letter.kind == LetterKind::kSpace) {
      shape = WordShape::kEmpty;
    } else if (letter.kind == LetterKind::kPunctuation) {
      if (shape == WordShape::kOrdinary && letter.lower != '-' &&
          letter.lower != '\'')
        shape = WordShape::kOrdinaryAndMark;
    } else {
      const bool is_capital = both_cases && letter.casing == Casing::kUpper;
      shape = letter.is_digit || is_capital || shape > WordShape::kOrdinary
                  ? WordShape::kCode
                  : WordShape::kOrdinary;
      if (letter.casing != Casing::kNone)
        capitals = is_capital ? std::min(capitals + 1, 2) : 0;
      after_digit = letter.is_digit;
    }
  }

  uint64_t text_hash;  // It ignores spaces at either end, and repeated ones.
  // It stays 0 unless the score depends on how the text is cut into tokens.
  uint64_t tokens_hash;
  uint64_t recent_bytes;
  // Hashes of the last words, the latest first. They show which texts agree on
  // a word. With a pronouncing lexicon, each token counts as a word here.
  std::array<uint16_t, 3> recent_words;
  uint16_t word_count;  // It wraps around.
  uint32_t pattern_position;
  WordShape shape;
  uint8_t capitals;  // How many have come since the last small letter, up to 2.
  uint8_t
      after_digit;  // Whether only marks and spaces have come since a digit.
  uint8_t unused;
  LetterKind previous;     // The kind of the last character.
  uint32_t last_letter;    // The last character that was no mark.
  uint32_t partial_bytes;  // Of a character that byte tokens have only begun.
  // The marks since the last letter or space, as `Letter::lower`. Any beyond
  // kMostMarks are ignored.
  uint32_t mark_count;
  uint32_t marks[kMostMarks];
};

// Call this once the tail has the letter.
inline void CountOrdinary(const TextTail& tail, Reading::Word* word) {
  if (tail.shape == WordShape::kCode) {
    word->ordinary_letters = 0;
  } else if (tail.previous > LetterKind::kPunctuation) {
    word->ordinary_letters += word->ordinary_letters < UINT8_MAX;
  }
}

struct TextState {
  TextTail tail;
  // Best first. There are none if the lexicon or the pattern refuses the text.
  std::vector<Reading> readings;
};

static_assert(sizeof(Reading) == 160 && sizeof(TextTail) == 72);

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_TEXT_STATE_H_
