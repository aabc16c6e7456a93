// A decoder's file is three tables end to end: its head, its language model and
// its lexicon. The last two may be empty. docs/architecture.md describes them,
// and tf_ctc_ops/numpy/_decoder/search.py writes the head.
#ifndef CC_DECODER_DECODER_FILE_H_
#define CC_DECODER_DECODER_FILE_H_

#include <string_view>

#include "cc/decoder/decoder.h"

namespace tf_ctc::decoder {

struct DecoderFile {
  // Cuts a file into its parts, after checking the head.
  static Status Open(std::string_view bytes, DecoderFile* file);

  std::string_view head, model, lexicon;
  std::string_view spoken_spellings;  // Packed strings, for an aligner.
  std::string_view config;  // JSON inside the head, which only Python reads.
};

// Sets all but the model and the lexicon, which must be set already. The
// decoder keeps nothing of `head`.
Status ReadHead(std::string_view head, Decoder* decoder);

// The decoder keeps the whole file.
Status OpenDecoder(system::SharedBytes content, Decoder* decoder);

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_DECODER_FILE_H_
