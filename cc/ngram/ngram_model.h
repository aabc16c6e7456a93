// A backoff n-gram model, as a view of its stored tables.
#ifndef CC_NGRAM_NGRAM_MODEL_H_
#define CC_NGRAM_NGRAM_MODEL_H_

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cc/core/hash.h"
#include "cc/core/span.h"
#include "cc/core/status.h"
#include "cc/core/trie.h"
#include "cc/unicode/unicode.h"
#include "cc/unicode/utf8.h"
#include "cc/unicode/words.h"

namespace tf_ctc::ngram {

inline constexpr int kMaxOrder = 10;

inline constexpr double kLn10 = 2.302585092994046;

// The first three word numbers are marks, which are not in the trie.
inline constexpr uint32_t kUnknownWord = 0;
inline constexpr uint32_t kSentenceStart = 1;
inline constexpr uint32_t kSentenceEnd = 2;
inline constexpr uint32_t kFirstPlainWord = 3;
inline constexpr std::string_view kSpecialWords[] = {"<unk>", "<s>", "</s>"};

// The word for a space, in a model of characters that we have estimated.
inline constexpr std::string_view kSpaceWord = "<space>";

// The words before the next one, latest first. Unused entries are kAbsent.
using Context = std::array<uint32_t, kMaxOrder - 1>;

// Natural logarithms. The highest order stores no backoff.
struct NgramScores {
  float log_prob;
  float backoff;
};

// An n-gram is stored under a key, which mixes its words into this seed, last
// word first. Keys are even, so none is that of an empty slot.
inline constexpr uint64_t kKeySeed = 0x243f6a8885a308d3;
inline constexpr uint64_t kEmptyKey = ~uint64_t{0};

inline uint64_t ExtendKey(uint64_t key, uint32_t earlier_word) {
  return Mix(key, earlier_word) & ~uint64_t{1};
}

// The words are in reading order.
inline uint64_t KeyOf(const uint32_t* words, int order) {
  uint64_t key = kKeySeed;
  while (order-- > 0) key = ExtendKey(key, words[order]);
  return key;
}

// A KenLM probing file holds only KenLM's hashes of its n-grams, so a model
// from such a file has to compute those. They are made from KenLM's word
// numbers, which are in the order of ours but have <s> and </s> anywhere.
struct KenlmKeys {
  uint64_t First(uint32_t word) const {
    if (word < kFirstPlainWord)
      return word == kUnknownWord ? 0 : marks[word - 1];
    uint32_t number = word - 2;
    number += number >= std::min(marks[0], marks[1]);
    return number + (number >= std::max(marks[0], marks[1]));
  }
  uint64_t Extend(uint64_t hash, uint32_t earlier_word) const {
    return hash * 8978948897894561157u ^
           (1 + First(earlier_word)) * 17894857484156487943u;
  }
  static uint64_t Stored(uint64_t hash) {
    return Mix(kKeySeed, hash) & ~uint64_t{1};
  }

  uint32_t marks[2];  // KenLM's numbers for <s> and </s>.
};

// A slot holds a key, a log-probability and, below the highest order, a
// backoff.
inline size_t SlotBytes(bool highest_order) { return highest_order ? 12 : 16; }

// These sections are followed by one of slots for each order from 2.
enum ModelSection { kFacts, kUnigrams, kTrieNodes, kTrieBytes, kFirstSlots };

struct ModelFacts {
  uint64_t scores_sentence_end;
  uint64_t counts[kMaxOrder];
  // Slots are sorted by key. A key's home is the slot ScaleHash(key, homes),
  // and the key lies there or soon after.
  uint64_t homes[kMaxOrder];
};

// What the model's words are. Files from other toolkits do not say.
enum class ModelUnit : uint32_t { kUnknown, kWord, kCharacter, kToken };

// In format 2 this follows the facts. After it, a model of tokens has the JSON
// of its vocabulary.
struct ModelOrigin {
  ModelUnit unit;
  uint32_t has_kenlm_keys;
  KenlmKeys kenlm_keys;
};

// Calls `visit` on each of a sentence's words, or on its characters and spaces.
template <class Visit>
void ForEachModelWord(std::string_view text, ModelUnit unit, Visit visit) {
  bool is_first = true;
  ForEachWord(text, [&](std::string_view word) {
    if (unit != ModelUnit::kCharacter) return visit(word);
    if (!std::exchange(is_first, false)) visit(kSpaceWord);
    ForEachCharacter(
        word, [&](Character, std::string_view character) { visit(character); });
  });
}

struct ScoredWord {
  std::string text;
  float log_prob;
};

// Any word numbers are safe to ask about, in any tables that open.
class NgramModel {
 public:
  static Status Open(std::string_view bytes, NgramModel* model);

  int order() const { return order_; }
  uint64_t count(int order) const { return facts_.counts[order - 1]; }
  uint64_t checksum() const { return checksum_; }

  size_t word_count() const { return unigrams_.size(); }
  bool scores_sentence_end() const { return facts_.scores_sentence_end; }
  const ModelOrigin& origin() const { return origin_; }
  std::string_view vocabulary() const { return vocabulary_; }

  // The trie of the words' spellings. Its scores are those of the unigrams.
  const Trie& trie() const { return trie_; }
  float unknown_log_prob() const { return unigrams_[kUnknownWord].log_prob; }

  uint32_t WordAt(uint32_t node) const {
    const uint32_t word = trie_.WordAt(node);
    return word < unigrams_.size() ? word : kUnknownWord;
  }
  uint32_t Find(std::string_view word) const {
    return WordAt(trie_.Walk(kRootNode, word));
  }

  Context Start() const;

  // log P(word | context). The word then joins the context. `found_order` gets
  // the order of the longest n-gram that ends with the word.
  double Advance(uint32_t word, Context* context,
                 int* found_order = nullptr) const;
  double Score(uint32_t word, const Context& context,
               int* found_order = nullptr) const;
  double End(const Context& context) const;

  // A word that the model lacks is looked up again in the case `fold_to`. A
  // model of characters scores each character.
  double ScoreSentence(std::string_view text,
                       LetterCase fold_to = LetterCase::kSame) const;

  // The likeliest words, best first.
  std::vector<ScoredWord> CommonWords(size_t count) const;

  // The shares of these words in a text that the model makes up from them
  // alone. Its unigrams often show only how many contexts a word has.
  std::vector<float> Frequencies(const std::vector<uint32_t>& words) const;

  // Calls `visit(spelling, word)` for each word but the marks.
  template <class Visit>
  void ForEachWord(Visit visit) const {
    trie_.ForEachWord(
        [this](uint32_t node) { return WordAt(node) != kUnknownWord; },
        [&](std::string_view text, uint32_t node) {
          visit(text, WordAt(node));
        });
  }

  NgramScores Unigram(uint32_t word) const {
    return unigrams_[word < unigrams_.size() ? word : kUnknownWord];
  }

  // It is above 0 and at most 1, even in damaged tables.
  double UnigramProbability(uint32_t word) const {
    return std::exp(std::fmin(std::fmax(Unigram(word).log_prob, -230.0), 0.0));
  }

  // These read the slots of an order from 2.
  size_t slot_count(int order) const {
    return slots_[order - 1].size() / SlotBytes(order == order_);
  }
  size_t HomeOf(int order, uint64_t key) const {
    return ScaleHash(key, facts_.homes[order - 1]);
  }
  uint64_t KeyAt(int order, size_t slot) const;
  NgramScores ScoresAt(int order, size_t slot) const;
  bool HasKey(int order, uint64_t key) const { return FindSlot(order, key); }

 private:
  const char* SlotAt(int order, size_t slot) const {
    return slots_[order - 1].data() + slot * SlotBytes(order == order_);
  }
  const char* FindSlot(int order, uint64_t key) const;
  template <class Keys>
  double LogProb(const Keys& scheme, uint32_t word, const Context& words,
                 int* found_order) const;

  int order_ = 0;
  uint64_t checksum_ = 0;
  ModelFacts facts_ = {};
  ModelOrigin origin_ = {};
  std::string_view vocabulary_;
  Span<NgramScores> unigrams_;
  Trie trie_;
  std::array<std::string_view, kMaxOrder> slots_;
};

}  // namespace tf_ctc::ngram

#endif  // CC_NGRAM_NGRAM_MODEL_H_
