// Finds what a transcript has besides the words that were spoken.
#ifndef CC_TRANSCRIPT_ANNOTATIONS_H_
#define CC_TRANSCRIPT_ANNOTATIONS_H_

#include <cstdint>
#include <string_view>
#include <vector>

namespace tf_ctc {

struct Annotation {
  // An aside is a tag or a label. It may have been read aloud, while the other
  // two kinds never are.
  enum Kind : uint32_t {
    kTag,     // "[Applause]", or a number or a time that starts a line.
    kLabel,   // "SPEAKER 2:"
    kMarkup,  // "<i>"
    kStamp,   // "00:01:05", and all of a subtitle file but its cues' texts.
  };

  bool is_aside() const { return kind <= kLabel; }

  uint32_t begin, end;  // In bytes.
  Kind kind;
};

struct Annotations {
  // The text must have less than 4 GiB.
  explicit Annotations(std::string_view text);

  std::vector<Annotation> all;  // They are in order, and do not overlap.
  // Where each cue, or other block, of a SubRip, WebVTT or SBV file starts. It
  // is empty for any other text.
  std::vector<uint32_t> block_starts;
};

bool IsSentenceStop(uint32_t code);

}  // namespace tf_ctc

#endif  // CC_TRANSCRIPT_ANNOTATIONS_H_
