// Collects n-grams, and lays them out as the tables of an NgramModel.
#ifndef CC_NGRAM_NGRAM_BUILDER_H_
#define CC_NGRAM_NGRAM_BUILDER_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cc/core/page_vector.h"
#include "cc/core/status.h"
#include "cc/ngram/ngram_model.h"
#include "cc/ngram/tables.h"
#include "cc/ngram/word_index.h"

namespace tf_ctc::ngram {

// This stands for a probability of 0, as -99 does in ARPA files.
inline constexpr float kLowestLogProb = -99 * kLn10;

// Memory grows with what is added, never with what a file announces. It takes
// 17 bytes for each n-gram, which Write frees as it fills the tables.
class NgramBuilder {
 public:
  WordIndex& words() { return words_; }

  // Returns the word's number, or kAbsent if it has been added already. A mark
  // such as <unk> may come twice, and its likelier entry stays.
  uint32_t AddWord(std::string_view word, NgramScores scores);

  // These are for orders from 2. The words are in reading order.
  void AddNgram(const uint32_t* words, int order, NgramScores scores);
  void AddKey(uint64_t key, int order, NgramScores scores);

  // Without this call the tables have format 1, as in release 0.1.0, whose
  // checkpoints and stream states fit only tables of the very same bytes.
  void SetOrigin(const ModelOrigin& origin, std::string_view vocabulary);

  // Ends the adding, and gives the size of the tables.
  Status Plan(int order, uint64_t* bytes);

  // `memory` has the planned size, and is aligned for int64.
  void Write(void* memory);

 private:
  struct Ngram {
    uint64_t key;
    NgramScores scores;
  };

  // The n-grams of one order, split by the leading bits of their keys. The
  // parts are sorted one by one, and then written from first to last.
  struct NgramList {
    static constexpr int kPartBits = 6;
    std::array<PageVector<Ngram>, 1 << kPartBits> parts;
    PageVector<uint8_t> part_of_each;  // It lets an error number an n-gram.
    uint64_t slots = 0;
  };

  void FillMissingMarks();
  Status Sort(int order);
  Status RepeatedEntry(int order, size_t part, uint64_t key) const;
  template <size_t kSlotBytes>
  void WriteSlots(int order, char* memory);

  WordIndex words_;
  std::vector<NgramScores> unigrams_{kFirstPlainWord};
  std::array<bool, kFirstPlainWord> has_mark_ = {};
  std::array<NgramList, kMaxOrder> ngrams_;
  ModelFacts facts_ = {};
  std::string origin_;  // What follows the facts in format 2.

  int order_ = 0;
  std::optional<TrieArrays> trie_;
  std::optional<TableWriter> writer_;
};

// Anything that makes a model from a stream of bytes. Call Feed with pieces of
// any size, then Finish and Write, and stop at the first error.
class ModelSource {
 public:
  virtual ~ModelSource() = default;

  virtual Status Feed(std::string_view bytes) = 0;

  // Gives the size of the tables.
  virtual Status Finish(uint64_t* bytes) = 0;

  void Write(void* memory) { builder_.Write(memory); }

 protected:
  NgramBuilder builder_;
};

}  // namespace tf_ctc::ngram

#endif  // CC_NGRAM_NGRAM_BUILDER_H_
