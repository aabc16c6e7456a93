// Reads and writes UTF-8, one character at a time.
#ifndef CC_UNICODE_UTF8_H_
#define CC_UNICODE_UTF8_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace tf_ctc {

inline bool IsContinuationByte(char byte) { return (byte & 0xc0) == 0x80; }

struct Character {
  uint32_t code;  // The code point or, if it is not valid, the stray byte.
  uint32_t bytes;
  bool valid;
};

// `text` must not be empty. A sequence that is cut short, is longer than it
// needs to be, or encodes no Unicode scalar value yields its first byte alone.
inline Character FirstCharacter(std::string_view text) {
  const uint32_t lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return {lead, 1, true};
  const Character stray = {lead, 1, false};
  const uint32_t bytes = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < bytes) return stray;
  uint32_t code = lead & 0x7f >> bytes;
  for (size_t i = 1; i < bytes; ++i) {
    if (!IsContinuationByte(text[i])) return stray;
    code = code << 6 | (text[i] & 0x3f);
  }
  constexpr uint32_t kLowestCode[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  if (code < kLowestCode[bytes] || code > 0x10ffff || surrogate) return stray;
  return {code, bytes, true};
}

// `text` must not be empty.
inline Character LastCharacter(std::string_view text) {
  size_t start = text.size() - 1;
  while (start > 0 && text.size() - start < 4 &&
         IsContinuationByte(text[start])) {
    --start;
  }
  const Character last = FirstCharacter(text.substr(start));
  if (start + last.bytes == text.size()) return last;
  return {static_cast<uint8_t>(text.back()), 1, false};
}

// Calls `visit(character, its bytes)` for each character.
template <class Visit>
void ForEachCharacter(std::string_view text, Visit visit) {
  while (!text.empty()) {
    const Character character = FirstCharacter(text);
    visit(character, text.substr(0, character.bytes));
    text.remove_prefix(character.bytes);
  }
}

inline void AppendCharacter(uint32_t code, std::string* text) {
  const int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  constexpr uint8_t kLeads[] = {0, 0xc0, 0xe0, 0xf0};
  *text += static_cast<char>(kLeads[more] | code >> 6 * more);
  for (int i = more; i-- > 0;)
    *text += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
}

// Puts U+FFFD in the place of each stray byte, as SentencePiece does.
inline std::string ToValidUtf8(std::string_view text) {
  std::string valid;
  ForEachCharacter(text, [&](Character character, std::string_view bytes) {
    valid += character.valid ? bytes : "\xef\xbf\xbd";
  });
  return valid;
}

// Whether a code point is from a script that has no spaces between its words:
// Thai, Lao, Tibetan, Burmese, Khmer, kana or Han.
inline bool IsUnspacedScript(uint32_t code) {
  return (code >= 0xe00 && code < 0x10a0) ||
         (code >= 0x1780 && code < 0x1800) ||
         (code >= 0x2e80 && code < 0xa000) ||
         (code >= 0x20000 && code < 0x40000);
}

}  // namespace tf_ctc

#endif  // CC_UNICODE_UTF8_H_
