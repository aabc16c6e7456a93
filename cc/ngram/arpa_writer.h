// Writes a model as ARPA text.
#ifndef CC_NGRAM_ARPA_WRITER_H_
#define CC_NGRAM_ARPA_WRITER_H_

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
class ArpaWriter {
 public:
  // The model's tables must outlive the writer.
  explicit ArpaWriter(const NgramModel& model);

  // Replaces `text` with the next piece of the file, which is empty at the end.
  Status Next(std::string* text);

 private:
  using Words = std::array<uint32_t, kMaxOrder>;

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
  void AppendLine(const uint32_t* words, NgramScores scores,
                  std::string* text) const;

  const NgramModel model_;
  std::vector<std::string> spellings_;
  std::vector<std::pair<uint64_t, uint32_t>> word_keys_;  // Sorted.
  uint64_t word_mask_ = 1;  // It covers every word's number.
  // By order and slot. An n-gram whose rest is not in the model has no link.
  std::array<std::vector<Link>, kMaxOrder + 1> links_;
  std::array<std::vector<std::pair<uint32_t, Words>>, kMaxOrder + 1> unlinked_;
  int64_t guesses_left_;
  int order_ = 0;  // Of the section that is being written.
  size_t slot_ = 0;
};

}  // namespace tf_ctc::ngram

#endif  // CC_NGRAM_ARPA_WRITER_H_
