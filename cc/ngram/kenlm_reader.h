// Reads the binary files that KenLM's build_binary writes.
#ifndef CC_NGRAM_KENLM_READER_H_
#define CC_NGRAM_KENLM_READER_H_

#include <optional>
#include <string>
#include <string_view>

#include "cc/core/page_vector.h"
#include "cc/ngram/kenlm_file.h"
#include "cc/ngram/ngram_builder.h"

namespace tf_ctc::ngram {

// A trie is smaller than our tables, so its file is kept whole until Finish.
// The hash tables of a probing file are larger, and are converted as they pass.
class KenlmReader : public ModelSource {
 public:
  Status Feed(std::string_view bytes) override;
  Status Finish(uint64_t* bytes) override;

 private:
  std::string_view kept() const { return {kept_.begin(), kept_.size()}; }
  bool Keep(uint64_t total, std::string_view* bytes);
  Status ReadHeader();
  Status ReadBuckets(std::string_view* bytes);
  Status AddBucket(const char* bucket);
  Status FinishProbing();

  PageVector<char> kept_;  // The file so far, without its n-grams' hash tables.
  std::optional<kenlm::Header> header_;

  // These are for a probing file.
  uint64_t unigrams_start_ = 0;
  uint64_t unigrams_end_ = 0;
  int order_ = 2;  // Of the hash table that is being read.
  uint64_t buckets_read_ = 0;
  uint64_t entries_read_ = 0;
  std::string unfinished_bucket_;
};

}  // namespace tf_ctc::ngram

#endif  // CC_NGRAM_KENLM_READER_H_
