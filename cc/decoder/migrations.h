// Reads what earlier releases stored in streams and in graphs.
#ifndef CC_DECODER_MIGRATIONS_H_
#define CC_DECODER_MIGRATIONS_H_

#include <cstddef>
#include <string_view>
#include <vector>

#include "cc/decoder/decoder.h"
#include "cc/decoder/stored_stream.h"
#include "cc/decoder/streams.h"

namespace tf_ctc::decoder {

// Format 1 gives the size of its body in prefixes of this many bytes.
inline constexpr size_t kPrefixBytesOfFormat1 = 240;

// Whether a stream in format 1 is from a decoder with these guides.
bool FitsFormat1(const StreamHeader& header, const Guides& guides);

// These read the body and the history of a stream in format 1, 4 or 5.
Status MigrateStream(const StreamHeader& header, std::string_view body,
                     StoredStream* stream);
std::vector<PathEntry> MigrateLog(const StreamHeader& header,
                                  const StreamView& view);

// The values are the versions of the searches that these releases stored.
enum class Release : int32_t { k0_1 = 1, k0_2 = 2 };

// Each weight that was only that release's default becomes today's.
Weights MigrateWeights(Weights stored, Release release, ngram::ModelUnit unit,
                       const Alphabet& alphabet);

inline void MigrateWeights(Release release, Decoder* decoder) {
  decoder->weights = MigrateWeights(
      decoder->weights, release,
      decoder->model ? decoder->classes->unit : ngram::ModelUnit::kUnknown,
      decoder->classes->texts.alphabet());
}

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_MIGRATIONS_H_
