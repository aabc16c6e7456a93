// Reads an ARPA file, in pieces of any size.
#ifndef CC_LM_ARPA_READER_H_
#define CC_LM_ARPA_READER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cc/core/status.h"
#include "cc/lm/ngram_builder.h"

namespace tf_ctc::lm {

// Call Feed, Finish and Write in that order, and stop at the first error.
// Errors name the line.
class ArpaReader {
 public:
  Status Feed(std::string_view text);

  // Gives the size of the tables.
  Status Finish(uint64_t* bytes);

  Status Write(void* memory) { return builder_.Write(memory); }

 private:
  enum class Part { kPreamble, kCounts, kNgrams, kEnded };

  template <class... Parts>
  Status Error(const Parts&... parts) const {
    return InvalidArgument("line ", line_, ": ", parts...);
  }

  Status ReadLine(std::string_view line);
  Status ReadCount(std::string_view line);
  Status ReadHeading(std::string_view heading);
  Status ReadNgram(const std::string_view* fields, int count);
  Status ReadScore(std::string_view field, const char* name, float* score);

  NgramBuilder builder_;
  std::string unfinished_line_;
  int64_t line_ = 0;
  Part part_ = Part::kPreamble;
  std::vector<uint64_t> announced_;  // By order.
  int order_ = 0;                    // Of the section being read,
  uint64_t seen_ = 0;                // and its n-grams so far.
};

}  // namespace tf_ctc::lm

#endif  // CC_LM_ARPA_READER_H_
