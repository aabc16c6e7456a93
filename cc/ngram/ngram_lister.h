// Lists a model's n-grams with their words, order by order.
#ifndef CC_NGRAM_NGRAM_LISTER_H_
#define CC_NGRAM_NGRAM_LISTER_H_

#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "cc/core/status.h"
#include "cc/ngram/ngram_model.h"

namespace tf_ctc::ngram {

// The tables hold each n-gram only as a hash, but that hash can be undone. The
// key of "a b c" is ExtendKey(the key of "b c", a). Undoing the mixing leaves
// those two arguments XORed, and as a word's number is small, the leading bits
// are enough to find "b c" among the sorted keys of the order below.
class NgramLister {
 public:
  using Words = std::array<uint32_t, kMaxOrder>;  // In reading order.

  struct Ngram {
    int order = 0;  // It is above the model's once there are no more.
    Words words = {};
    NgramScores scores = {};
  };

  // The model's tables must outlive the lister.
  explicit NgramLister(const NgramModel& model);

  // By word number.
  const std::vector<std::string>& spellings() const { return spellings_; }

  Status Next(Ngram* ngram);

 private:
  // An n-gram's first word, and the slot of the rest in the order below.
  struct Link {
    uint32_t first_word = kAbsent;
    uint32_t rest = kAbsent;
  };

  template <class Found>
  bool ForEachReading(uint64_t key, int order, int gaps, uint32_t* words,
                      Found found);
  Status Recover(uint64_t key, Words* words, Link* link);
  void Spell(int order, uint32_t slot, uint32_t* words) const;

  const NgramModel model_;
  std::vector<std::string> spellings_;
  std::vector<std::pair<uint64_t, uint32_t>> word_keys_;  // Sorted.
  uint64_t word_mask_ = 1;  // It covers every word's number.
  // By order and slot. An n-gram whose rest is not in the model has no link.
  std::array<std::vector<Link>, kMaxOrder + 1> links_;
  std::array<std::vector<std::pair<uint32_t, Words>>, kMaxOrder + 1> unlinked_;
  int64_t guesses_left_;
  int order_ = 0;  // Of the n-grams that are being listed.
  size_t slot_ = 0;
};

}  // namespace tf_ctc::ngram

#endif  // CC_NGRAM_NGRAM_LISTER_H_
