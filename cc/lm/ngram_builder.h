// Collects n-grams, and lays them out as the tables of an NgramModel.
#ifndef CC_LM_NGRAM_BUILDER_H_
#define CC_LM_NGRAM_BUILDER_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cc/core/status.h"
#include "cc/lm/ngram_model.h"
#include "cc/lm/tables.h"

namespace tf_ctc::lm {

// What stands for probability 0, as -99 does in ARPA files.
inline constexpr float kLowestLogProb = -99 * 2.302585092994046;

// Memory grows with what is added, never with what a file announces.
class NgramBuilder {
 public:
  NgramBuilder();

  // False if the word has been added already.
  bool AddWord(std::string_view word, NgramScores scores);

  // kAbsent if the word has not been added. `hash` is its HashBytes.
  uint32_t FindWord(uint64_t hash) const { return index_[IndexOf(hash)].word; }
  void PrefetchWord(uint64_t hash) const {
    __builtin_prefetch(&index_[hash & (index_.size() - 1)]);
  }

  // For orders from 2. The words are in reading order.
  void AddNgram(const uint32_t* words, int order, NgramScores scores);

  // Ends the adding, and returns the size of the tables.
  uint64_t Plan(int order);

  // `memory` has the planned size, and is aligned for int64.
  Status Write(void* memory);

 private:
  struct Ngram {
    uint64_t key;
    NgramScores scores;
  };

  // Blocks of a fixed size, so that growing copies nothing.
  struct NgramList {
    std::vector<std::vector<Ngram>> blocks;
    // How many n-grams have each home, and later where its next one goes.
    std::vector<uint32_t> by_home;
    uint64_t slots = 0;
  };

  struct IndexEntry {
    uint64_t hash = 0;
    uint32_t word = kAbsent;
  };

  size_t IndexOf(uint64_t hash) const {
    const size_t mask = index_.size() - 1;
    size_t at = hash & mask;
    while (index_[at].word != kAbsent && index_[at].hash != hash) {
      at = (at + 1) & mask;
    }
    return at;
  }
  void GrowIndex();
  void FillMissingMarks();
  void PlanSlots(int order);
  template <size_t kSlotBytes>
  Status WriteSlots(int order, char* memory);

  std::vector<IndexEntry> index_;
  std::string spellings_;
  std::vector<size_t> spelling_starts_;  // Of the plain words, and the end.
  std::vector<NgramScores> unigrams_;
  std::array<bool, kFirstPlainWord> has_mark_ = {};
  std::array<NgramList, kMaxOrder> ngrams_;
  ModelFacts facts_ = {};

  int order_ = 0;
  std::optional<TrieArrays> trie_;
  std::optional<TableWriter> writer_;
};

}  // namespace tf_ctc::lm

#endif  // CC_LM_NGRAM_BUILDER_H_
