#include "cc/text/segmenter.h"

#include <algorithm>
#include <cstdio>
#include <string>

namespace tf_ctc {
namespace {

// Calls `found(length, id)` for each piece that starts `text`, shortest first.
template <class Found>
void ForEachMatch(const Pieces& pieces, std::string_view text, Found found) {
  int64_t first = 0;
  for (size_t length = 1; length <= text.size(); ++length) {
    const std::string_view start = text.substr(0, length);
    for (int64_t last = pieces.count; first < last;) {
      const int64_t middle = first + (last - first) / 2;
      pieces.spelling(middle) < start ? first = middle + 1 : last = middle;
    }
    if (first == pieces.count) return;
    const std::string_view piece = pieces.spelling(first);
    if (piece.substr(0, length) != start) return;
    if (piece.size() == length) found(length, pieces.ids[first]);
  }
}

bool IsPiece(const Pieces& pieces, char character) {
  bool found = false;
  ForEachMatch(pieces, {&character, 1}, [&](size_t, int32_t) { found = true; });
  return found;
}

std::string WithSingleSpaces(const Pieces& pieces, std::string_view text) {
  std::string result;
  bool boundary = pieces.marks_first_word;
  for (const char c : text) {
    if (c == ' ' || (c >= '\t' && c <= '\r' && !IsPiece(pieces, c))) {
      boundary |= !result.empty();
      continue;
    }
    if (boundary) result += ' ';
    boundary = false;
    result += c;
  }
  return result;
}

// The bytes in the UTF-8 character that starts `text`; 1 if it is malformed.
size_t CharacterBytes(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t bytes = lead >= 0xf8   ? 1
                       : lead >= 0xf0 ? 4
                       : lead >= 0xe0 ? 3
                       : lead >= 0xc2 ? 2
                                      : 1;
  for (size_t i = 1; i < bytes; ++i) {
    if (i == text.size() || (text[i] & 0xc0) != 0x80) return 1;
  }
  return bytes;
}

Status UnknownCharacter(std::string_view text) {
  const std::string_view character = text.substr(0, CharacterBytes(text));
  uint32_t point = static_cast<uint8_t>(character[0]);
  if (character.size() > 1) point &= 0x7f >> character.size();
  for (const char next : character.substr(1))
    point = point << 6 | (next & 0x3f);
  const bool malformed =
      (character.size() == 1 && point >= 0x80) ||
      (character.size() == 3 && (point < 0x800 || point >> 11 == 0x1b)) ||
      (character.size() == 4 && (point < 0x10000 || point > 0x10ffff));
  char code[16];
  if (malformed) {
    std::snprintf(code, sizeof(code), "0x%02X",
                  static_cast<uint8_t>(character[0]));
    return InvalidArgument("the byte ", code, " is not valid UTF-8");
  }
  std::snprintf(code, sizeof(code), "U+%04X", point);
  return InvalidArgument(
      "the character '", point < 0x20 ? "?" : character, "' (", code,
      ") is not in the vocabulary; add it, or give an unknown_token");
}

struct Step {
  int64_t unknowns = 0;  // From here to the end.
  size_t length = 0;
  int32_t id = -1;  // Negative for an unknown character.
};

}  // namespace

Status Segment(const Pieces& pieces, std::string_view text,
               std::vector<int32_t>* ids) {
  const std::string spaced = WithSingleSpaces(pieces, text);
  const std::string_view all = spaced;
  // Where no piece is the bare boundary, an unknown character takes it along.
  const bool takes_boundary = pieces.marks_first_word && !IsPiece(pieces, ' ');
  const auto lead = [&](size_t at) -> size_t {
    return takes_boundary && all[at] == ' ';
  };
  std::vector<Step> steps(all.size() + 1);
  for (size_t at = all.size(); at-- > 0;) {
    const size_t skipped = lead(at) + CharacterBytes(all.substr(at + lead(at)));
    Step best = {steps[at + skipped].unknowns + 1, skipped};
    ForEachMatch(pieces, all.substr(at), [&](size_t length, int32_t id) {
      const int64_t unknowns = steps[at + length].unknowns;
      if (unknowns <= best.unknowns) best = {unknowns, length, id};
    });
    steps[at] = best;
  }
  // The first word can do without its boundary.
  size_t at =
      !all.empty() && all[0] == ' ' && steps[1].unknowns < steps[0].unknowns;
  for (; at < all.size(); at += steps[at].length) {
    const int32_t id = steps[at].id < 0 ? pieces.unknown_id : steps[at].id;
    if (id < 0) return UnknownCharacter(all.substr(at + lead(at)));
    ids->push_back(id);
  }
  return {};
}

}  // namespace tf_ctc
