// Counts the n-grams of a stream of sentences.
#ifndef CC_NGRAM_NGRAM_COUNTS_H_
#define CC_NGRAM_NGRAM_COUNTS_H_

#include <array>
#include <cstdint>
#include <vector>

#include "cc/core/page_vector.h"
#include "cc/ngram/ngram_model.h"

namespace tf_ctc::ngram {

// For "a b c", the context is "a b" and the suffix is "b c". Both are indices
// among the n-grams of the order below. A unigram's index is its word's number.
struct CountedNgram {
  uint32_t context;
  uint32_t word;  // The last one.
  uint32_t suffix;
  uint32_t count;
  uint32_t words_before;  // How many different words come before the n-gram.
};

// It takes 20 bytes for each distinct n-gram, and up to 12 more until Finish.
class NgramCounts {
 public:
  explicit NgramCounts(int order);

  // A sentence is kSentenceStart, its words, and kSentenceEnd.
  void Add(uint32_t word) {
    batch_.push_back(word);
    if (batch_.size() == kBatchWords) CountBatch();
  }

  void Finish();

  PageVector<CountedNgram>& operator[](int order) { return ngrams_[order - 1]; }

 private:
  static constexpr size_t kBatchWords = 8192;

  void CountBatch();
  void MakeRoom(int order);
  uint32_t FindOrAdd(int order, uint64_t slot, const CountedNgram& wanted);

  const int order_;
  std::array<PageVector<CountedNgram>, kMaxOrder> ngrams_;
  // A hash table for each order from 2, which holds an n-gram's index plus 1.
  std::array<PageVector<uint32_t>, kMaxOrder> tables_;
  std::vector<uint32_t> batch_;
  // For each order, the n-gram that ends at the word before the batch.
  std::array<uint32_t, kMaxOrder> last_;
};

}  // namespace tf_ctc::ngram

#endif  // CC_NGRAM_NGRAM_COUNTS_H_
