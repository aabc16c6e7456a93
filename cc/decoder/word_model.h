// What a search needs to know about the words of a language model, beyond their
// n-grams. It is worked out from the model's tables when they are first used.
#ifndef CC_DECODER_WORD_MODEL_H_
#define CC_DECODER_WORD_MODEL_H_

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "cc/ngram/ngram_model.h"
#include "cc/unicode/letter.h"

namespace tf_ctc::decoder {

// The marks at one end of a word that the model attaches to its own words.
struct Affix {
  uint32_t hash = 0;
  float log_prob = 0;  // Of such marks on any word.
};

// The last letters of a word, latest first and in lower case. Zero is no
// letter.
using RecentLetters = std::array<uint32_t, 3>;

// From an ASCII character to its full-width form.
inline constexpr uint32_t kFullWidthOffset = 0xfee0;

inline uint32_t ExtendHash(uint32_t hash, uint32_t code) {
  return Mix(hash, code) >> 32;
}

// A model may have `said`, `Said` and `said,` as three words. They are forms of
// one core, which is a word in lower case without the marks at its ends.
//
// Words that the model lacks are scored by their spelling, with a model of
// letters that is estimated from the cores.
class WordModel {
 public:
  // A word as the text has it.
  struct Written {
    uint32_t core_node;
    uint32_t core_hash;  // Of its letters in their own case.
    Affix before, after;
  };

  // The model's word that stands for it, and what the difference costs.
  struct Choice {
    uint32_t word;
    float log_prob;
    bool ends_in_marks;  // Whether both words end in the same marks.
  };

  // Nothing of the model is kept.
  explicit WordModel(const ngram::NgramModel& model);
  WordModel(const WordModel&) = delete;

  // Its scores are the best unigram's among the forms at or below each node.
  // The root is the core of words that have nothing but marks.
  const Trie& cores() const { return cores_; }

  // Gives kUnknownWord if the core has no forms.
  Choice Choose(const Written& written, bool case_counts) const;

  // A model has a mark as a word of its own, attaches it to words, or lacks it.
  // In the first case this gives that word, and otherwise kAbsent.
  uint32_t WordOfMark(uint32_t code) const;
  void AddToAffix(uint32_t code, Affix* affix) const;

  // The log-probability of the letters that lead to a node of `cores`.
  float Spelled(uint32_t node) const { return spelled_[node]; }
  // That of one more letter, or with 0 that of the word's end.
  float SpellNext(const RecentLetters& recent, uint32_t lower) const;

 private:
  struct Form {
    uint32_t word;
    float log_prob;
    uint32_t core_hash, before_hash, after_hash;
  };

  struct Mark {
    uint32_t word = kAbsent;
    float attached_log_prob = 0;
  };

  void FindMarks(const ngram::NgramModel& model);
  void EstimateSpelling(const std::vector<TrieWord>& cores);
  uint32_t LetterNumber(uint32_t lower) const;

  std::unordered_map<uint32_t, Mark> marks_;
  std::optional<TrieArrays> core_arrays_;
  Trie cores_;
  // The forms of a core are consecutive, likeliest first. The trie has the
  // index of the first, and a form of kUnknownWord follows the last.
  std::vector<Form> forms_;
  bool has_both_cases_ = false;
  std::vector<int64_t> spelling_tables_;
  ngram::NgramModel spelling_;
  std::array<uint32_t, 128> ascii_numbers_;  // Their words in `spelling_`.
  std::vector<float> spelled_;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_WORD_MODEL_H_
