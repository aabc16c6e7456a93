// What the methods that cut a text into classes share.
#ifndef CC_TOKENIZER_CUTTING_H_
#define CC_TOKENIZER_CUTTING_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "cc/core/status.h"

namespace tf_ctc {

// The smallest part of a text that a token can spell.
enum class Atom : int32_t {
  kCharacter,
  kByte,
  kWithSpaceBefore,  // A character, with the word boundary before it if any.
  kWithSpaceAfter,
};

// `text` must not be empty.
size_t FirstAtomBytes(std::string_view text, Atom atom);

enum class Method : int32_t {
  kUsual,
  kListedMerges,   // BPE makes no other merges, even if none is listed.
  kLookUpOrMerge,  // The same, but a whole word is never cut.
  kLookUp,         // A word is one token, or unknown.
  kWordPiece,  // The longest token always wins, or the whole word is unknown.
};

struct Cutting {
  Atom atom = Atom::kCharacter;
  Method method = Method::kUsual;
  uint32_t longest_word = UINT32_MAX;  // In characters, for kWordPiece.
};

// Spaces do not count.
size_t CountCharacters(std::string_view text);

struct EncodedLabels {
  // A negative `unknown_id` gives an error that names the text's first
  // character. With `extends_last`, the last id stands for this text too.
  Status AddUnknown(std::string_view text, int32_t unknown_id,
                    bool extends_last = false);

  std::vector<int32_t> ids;
  size_t unknown_characters = 0;
};

Status UnknownCharacter(std::string_view text);

}  // namespace tf_ctc

#endif  // CC_TOKENIZER_CUTTING_H_
