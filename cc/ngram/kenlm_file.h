// What the two kinds of KenLM binary share. docs/architecture.md gives their
// layout.
#ifndef CC_NGRAM_KENLM_FILE_H_
#define CC_NGRAM_KENLM_FILE_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "cc/core/status.h"
#include "cc/ngram/ngram_builder.h"

namespace tf_ctc::ngram::kenlm {

struct Header {
  int order() const { return counts.size(); }

  uint64_t bytes = 0;  // Of the header itself.
  bool is_trie = false;
  bool is_quantized = false;
  bool has_short_pointers =
      false;                    // Their leading bits are in a separate table.
  bool has_rest_costs = false;  // Entries have a third score, which we ignore.
  float buckets_per_entry = 0;
  std::vector<uint64_t> counts;  // Of the n-grams of each order.
};

inline Status Damaged(const char* cause) {
  return InvalidArgument("the KenLM binary is damaged: ", cause);
}

inline Status Truncated() {
  return InvalidArgument("the KenLM binary is truncated");
}

template <class T>
T Load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// Converts from base 10. KenLM uses the probability's sign bit for a flag.
inline Status ConvertScores(float log10_prob, float log10_backoff,
                            NgramScores* scores) {
  if (std::isnan(log10_prob) || !(log10_backoff <= 1e4)) {
    return Damaged("a score is not a valid number");
  }
  *scores = {static_cast<float>(std::max<double>(-std::abs(log10_prob) * kLn10,
                                                 kLowestLogProb)),
             static_cast<float>(
                 std::max<double>(log10_backoff * kLn10, kLowestLogProb))};
  return {};
}

// Adds the `count` words that `spellings` lists, and gives our number for each.
// Their scores lie `stride` bytes apart from `unigrams` on.
Status AddWords(std::string_view spellings, uint64_t count,
                const char* unigrams, size_t stride, NgramBuilder* builder,
                std::vector<uint32_t>* numbers);

// Adds all that is in the file of a trie.
Status ReadTrie(const Header& header, std::string_view file,
                NgramBuilder* builder);

}  // namespace tf_ctc::ngram::kenlm

#endif  // CC_NGRAM_KENLM_FILE_H_
