#include "cc/tokenizer/cutting.h"

#include <algorithm>
#include <cstdio>

#include "cc/unicode/utf8.h"

namespace tf_ctc {

size_t FirstAtomBytes(std::string_view text, Atom atom) {
  if (atom == Atom::kByte) return 1;
  size_t bytes =
      atom == Atom::kWithSpaceBefore && text.size() > 1 && text[0] == ' ';
  bytes += FirstCharacter(text.substr(bytes)).bytes;
  return bytes +
         (atom == Atom::kWithSpaceAfter && text.substr(bytes, 1) == " ");
}

size_t CountCharacters(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) {
    return byte != ' ' && !IsContinuationByte(byte);
  });
}

Status EncodedLabels::AddUnknown(std::string_view text, int32_t unknown_id,
                                 bool extends_last) {
  if (unknown_id < 0)
    return UnknownCharacter(text.substr(text.size() > 1 && text[0] == ' '));
  if (!extends_last) ids.push_back(unknown_id);
  unknown_characters += CountCharacters(text);
  return {};
}

Status UnknownCharacter(std::string_view text) {
  const Character character = FirstCharacter(text);
  char code[16];
  std::snprintf(code, sizeof(code), character.valid ? "U+%04X" : "0x%02X",
                character.code);
  if (!character.valid) {
    return InvalidArgument("the byte ", code, " is not valid UTF-8");
  }
  return InvalidArgument(
      "the character '",
      character.code < 0x20 ? "?" : text.substr(0, character.bytes), "' (",
      code, ") is not in the vocabulary; add it, or give an unknown_token");
}

}  // namespace tf_ctc
