#include "cc/tokenizer/segmenter.h"

#include <algorithm>
#include <cstdio>
#include <string>

#include "cc/unicode/utf8.h"

namespace tf_ctc {
namespace {

// Calls `found(length, id)` for each piece that starts `text`, shortest first.
template <class Found>
void ForEachMatch(const Pieces& pieces, std::string_view text, Found found) {
  const auto begin = pieces.spellings.begin(), end = pieces.spellings.end();
  auto piece = begin;
  for (size_t length = 1; length <= text.size(); ++length) {
    const std::string_view start = text.substr(0, length);
    piece = std::lower_bound(piece, end, start);
    if (piece == end || piece->compare(0, length, start) != 0) return;
    if (piece->size() == length) found(length, pieces.ids[piece - begin]);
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

struct Step {
  int64_t unknowns = 0;  // From here to the end.
  size_t length = 0;
  int32_t id = -1;  // Negative for an unknown character.
};

}  // namespace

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
    const size_t skipped =
        lead(at) + FirstCharacter(all.substr(at + lead(at))).bytes;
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
