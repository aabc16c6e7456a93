// A backoff n-gram model, as a view of its stored tables.
#ifndef CC_LM_NGRAM_MODEL_H_
#define CC_LM_NGRAM_MODEL_H_

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cc/core/hash.h"
#include "cc/core/span.h"
#include "cc/core/status.h"
#include "cc/lm/trie.h"

namespace tf_ctc::lm {

inline constexpr int kMaxOrder = 10;

// Word numbers. These three are not in the trie.
inline constexpr uint32_t kUnknownWord = 0;
inline constexpr uint32_t kSentenceStart = 1;
inline constexpr uint32_t kSentenceEnd = 2;
inline constexpr uint32_t kFirstPlainWord = 3;

// The last words, latest first, and then kAbsent.
using Context = std::array<uint32_t, kMaxOrder - 1>;

// Natural logarithms. The highest order stores no backoff.
struct NgramScores {
  float log_prob;
  float backoff;
};

// An n-gram's key mixes its words into this, last word first.
inline constexpr uint64_t kKeySeed = 0x243f6a8885a308d3;
inline constexpr uint64_t kEmptyKey = ~uint64_t{0};

inline uint64_t ExtendKey(uint64_t key, uint32_t earlier_word) {
  return Mix(key, earlier_word) & ~uint64_t{1};
}

inline size_t SlotBytes(bool highest_order) { return highest_order ? 12 : 16; }

// After these, one section of slots for each order from 2.
enum ModelSection { kFacts, kUnigrams, kTrieNodes, kTrieBytes, kFirstSlots };

struct ModelFacts {
  uint64_t scores_sentence_end;
  uint64_t counts[kMaxOrder];
  // Slots are sorted by key, and none lies before ScaleHash(key, homes).
  uint64_t homes[kMaxOrder];
};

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

  // Equal for models that have the same words, whatever their scores. It is
  // never 0, and takes a pass over the spellings.
  int64_t WordsHash() const { return HashBytes(trie_.bytes()) >> 1 | 1; }

  // Its scores are those of the unigrams.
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

  // log P(word | context). The word then joins the context.
  double Advance(uint32_t word, Context* context) const;
  double End(Context context) const;

  double ScoreSentence(std::string_view text) const;

  // The likeliest words, best first.
  std::vector<ScoredWord> CommonWords(size_t count) const;

 private:
  NgramScores Unigram(uint32_t word) const {
    return unigrams_[word < unigrams_.size() ? word : kUnknownWord];
  }
  const char* FindSlot(int order, uint64_t key) const;

  int order_ = 0;
  uint64_t checksum_ = 0;
  ModelFacts facts_ = {};
  Span<NgramScores> unigrams_;
  Trie trie_;
  std::array<std::string_view, kMaxOrder> slots_;
};

}  // namespace tf_ctc::lm

#endif  // CC_LM_NGRAM_MODEL_H_
