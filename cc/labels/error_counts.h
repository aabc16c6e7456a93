// The edit distance between a row's labels and its reference, for error rates.
#ifndef CC_LABELS_ERROR_COUNTS_H_
#define CC_LABELS_ERROR_COUNTS_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "cc/core/status.h"

namespace tf_ctc {

// Characters are the code points of the text that the labels spell, with one
// space between its words.
enum class ErrorUnit { kLabel, kCharacter, kWord };

Status Parse(std::string_view name, ErrorUnit* unit);

struct ErrorCount {
  int32_t edits;
  int32_t reference_length;
};

// Unless the unit is kLabel, each label must have a spelling, in which a space
// stands for a word boundary.
ErrorCount CountErrors(const std::vector<int32_t>& guess,
                       const std::vector<int32_t>& reference, ErrorUnit unit,
                       const std::vector<std::string_view>& spellings);

}  // namespace tf_ctc

#endif  // CC_LABELS_ERROR_COUNTS_H_
