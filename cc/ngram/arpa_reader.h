// Reads an ARPA file, in pieces of any size.
#ifndef CC_NGRAM_ARPA_READER_H_
#define CC_NGRAM_ARPA_READER_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "cc/core/status.h"
#include "cc/ngram/ngram_builder.h"

namespace tf_ctc::ngram {

// The text must be UTF-8 without a byte order mark. Errors name the line.
class ArpaReader : public ModelSource {
 public:
  Status Feed(std::string_view text) override;
  Status Finish(uint64_t* bytes) override;

 private:
  enum class Part { kPreamble, kCounts, kNgrams, kEnded };

  template <class... Parts>
  Status Error(const Parts&... parts) const {
    return InvalidArgument("line ", line_, ": ", parts...);
  }

  Status ReadLine(std::string_view line);
  Status ReadPreamble(const std::string_view* fields, int count);
  Status ReadCount(std::string_view line);
  Status ReadHeading(std::string_view heading);
  Status ReadNgram(const std::string_view* fields, int count);
  Status ReadScore(std::string_view field, const char* name, float* score);
  Status AddWord(std::string_view word, NgramScores scores);
  void EndUnigrams();

  std::string unfinished_line_;
  int64_t line_ = 0;
  Part part_ = Part::kPreamble;
  // LanguageModel.to_arpa writes these two in comments.
  ModelUnit unit_ = ModelUnit::kUnknown;
  std::string vocabulary_;
  std::vector<uint64_t> announced_;  // The header's count for each order.
  int order_ = 0;                    // Of the section that is being read.
  uint64_t seen_ = 0;                // The n-grams of that section so far.

  // By word number: how often the unigrams list the mark, and the scores of its
  // upper-case form, which is a mark only if the usual form never comes.
  std::array<int, kFirstPlainWord> listed_ = {};
  std::array<std::optional<NgramScores>, kFirstPlainWord> upper_case_;
  // With both <unk> and <UNK>, two lines can be the same n-gram. The first
  // stays.
  std::unordered_set<uint64_t> keys_with_unknown_;
};

}  // namespace tf_ctc::ngram

#endif  // CC_NGRAM_ARPA_READER_H_
