// What every version of a stream's state shares, and what is read out of one.
#ifndef CC_DECODER_STREAMS_H_
#define CC_DECODER_STREAMS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cc/core/status.h"
#include "cc/decoder/confidence.h"
#include "cc/decoder/path_log.h"
#include "cc/labels/score_offset.h"
#include "cc/unicode/words.h"

namespace tf_ctc::decoder {

inline constexpr uint64_t kStreamVersion = 6;

// One row's state. Both parts may have padding at the end.
struct StreamView {
  bool is_new() const { return beam.find_first_not_of('\0') == beam.npos; }

  // It is 0 for a new stream, and is not checked.
  uint64_t version() const { return beam.size() < 8 ? 0 : uint8_t(beam[7]); }

  std::string_view beam;  // A StreamHeader, and a body that has the prefixes.
  std::string_view history;  // The entries of the PathLog.
};

// A row's next state. Its history is `inherited`, which is part of the old one,
// followed by `added`.
struct StreamUpdate {
  // `history` must be that of the stream which was updated.
  void ApplyTo(std::string* next_beam, std::string* history) const {
    history->resize(inherited.size());
    history->append(BytesOf(added));
    *next_beam = beam;
  }

  std::string beam;
  std::string_view inherited;
  std::vector<PathEntry> added;
};

struct StreamHeader {
  uint64_t version() const { return format >> 56; }
  // Formats 1 and 4 have no evidence in their entries.
  size_t entry_size() const {
    return sizeof(PathEntry) - (version() < 5 ? sizeof(Evidence) : 0);
  }
  std::string_view LogOf(const StreamView& stream) const {
    return stream.history.substr(0, log_size * entry_size());
  }

  uint64_t format;  // "CTCBEAM", and then a byte for the version.
  // It covers the rest of the header, and the body. From format 6 on, the body
  // starts with the checksum of the history.
  uint64_t checksum;
  uint64_t decoder;   // A fingerprint of the vocabulary and the tables.
  uint64_t hotwords;  // A fingerprint of the hotwords.
  uint64_t size;      // Of the body: in bytes, or in version 1 in prefixes.
  uint64_t frames;
  uint64_t log_size;
  uint64_t log_size_after_compacting;
  cpu::ScoreOffset offset;
};

// Checks the header and the checksum of a stream that is not new.
Status OpenStream(const StreamView& stream, StreamHeader* header,
                  std::string_view* body);

// Fills in the header's format, checksum and sizes of the log.
StreamUpdate CloseStream(StreamHeader header, std::string_view body,
                         const PathLog& log);

// Recomputes the checksum, as CloseStream does.
void SealStream(std::string* beam);

Status DamagedStream();
Status ForeignStream();

struct Transcript {
  std::string text;
  std::vector<TimedToken> tokens;
  std::vector<TimedWord> words;
  double score = kImpossible;
  double acoustic_score = kImpossible;
  double lm_score = kImpossible;
  int32_t trailing_blanks = 0;  // The frames since its last token.
  Rating confidence = {};
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_STREAMS_H_
