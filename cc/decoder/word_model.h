// What a search needs to know about the words of a language model, beyond their
// n-grams. It is worked out from the model's tables when they are first used.
#ifndef CC_DECODER_WORD_MODEL_H_
#define CC_DECODER_WORD_MODEL_H_

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "cc/decoder/punctuation_model.h"

namespace tf_ctc::decoder {

// The last letters of a word, latest first, as the spelling model numbers them
// plus one. Zero is the word's start, and kForgotten stands for any letters.
using RecentLetters = std::array<uint16_t, 5>;
inline constexpr uint16_t kForgotten = UINT16_MAX;

// The Casing of a word's last two letters that have one, as digits of base 3.
using RecentCases = uint16_t;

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
    float cased;         // The log-probability of those cases.
    Affix before, after;
  };

  // The model's word that stands for it, and what the difference costs.
  struct Choice {
    uint32_t word;
    float log_prob;
  };

  // Nothing of the model is kept.
  WordModel(const ngram::NgramModel& model, const ModelProfile& profile);
  WordModel(const WordModel&) = delete;

  // Its scores are the best unigram's among the forms at or below each node.
  // The root is the core of words that have nothing but marks.
  const Trie& cores() const { return cores_; }
  const PunctuationModel& punctuation() const { return punctuation_; }

  // Gives kUnknownWord if the core has no forms.
  Choice Choose(const Written& written, bool case_counts,
                float other_form_cost) const;

  // The log-probability of the letters that lead to a node of `cores`.
  float Spelled(uint32_t node) const { return spelled_[node]; }
  // That of one more letter, or with 0 that of the word's end.
  float SpellNext(const RecentLetters& recent, uint32_t lower,
                  int* found_order = nullptr) const;
  // It also moves `recent` on, and forgets the letters that no n-gram has with
  // the later ones, which saves looking for them again.
  float SpellAndPush(uint32_t lower, RecentLetters* recent) const;
  void PushLetter(uint32_t lower, RecentLetters* recent) const {
    *recent = {uint16_t(NumberOf(lower) + 1), (*recent)[0], (*recent)[1],
               (*recent)[2], (*recent)[3]};
  }

  // Returns the log-probability that a word's next letter is in this case.
  float PushCase(Casing casing, RecentCases* recent) const {
    if (casing == Casing::kNone) return 0;
    const float log_prob =
        case_log_probs_[*recent % 9][casing == Casing::kUpper];
    *recent = *recent % 3 * 3 + int(casing);
    return log_prob;
  }

 private:
  struct Form {
    uint32_t word;
    float log_prob;
    uint32_t core_hash, before_hash, after_hash;
  };

  Form FormOf(const Chunk& chunk) const;
  void EstimateCases(const ngram::NgramModel& model,
                     const ModelProfile& profile);
  void EstimateSpelling(const std::vector<TrieWord>& cores);
  uint32_t NumberOf(uint32_t lower) const {
    return lower < numbers_.size() ? numbers_[lower] : ngram::kUnknownWord;
  }

  const PunctuationModel punctuation_;
  std::optional<TrieArrays> core_arrays_;
  Trie cores_;
  // The forms of a core are consecutive, likeliest first. The trie has the
  // index of the first, and a form of kUnknownWord follows the last.
  std::vector<Form> forms_;
  float case_log_probs_[9][2] = {};
  std::vector<int64_t> spelling_tables_;
  ngram::NgramModel spelling_;
  std::vector<uint16_t> numbers_;  // By character, its word in `spelling_`.
  std::vector<float> spelled_;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_WORD_MODEL_H_
