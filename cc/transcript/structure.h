// Recognises texts that have a structure, so that none is taken for prose.
#ifndef CC_TRANSCRIPT_STRUCTURE_H_
#define CC_TRANSCRIPT_STRUCTURE_H_

#include <string_view>

namespace tf_ctc {

// Names the format of a file that Annotations cannot read, going by its start.
// The name is empty for prose, SubRip, WebVTT and SBV.
std::string_view OtherFormatOf(std::string_view text);

}  // namespace tf_ctc

#endif  // CC_TRANSCRIPT_STRUCTURE_H_
