#include "cc/tokenizer/segmenter.h"

#include <algorithm>
#include <string>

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

Status SegmentGreedily(const Pieces& pieces, std::string_view word,
                       const Cutting& cutting, EncodedLabels* labels) {
  const size_t count = labels->ids.size();
  const bool is_short = CountCharacters(word) <= cutting.longest_word;
  for (std::string_view rest = word; !rest.empty();) {
    Step longest;
    ForEachMatch(pieces, rest,
                 [&](size_t length, int32_t id) { longest = {0, length, id}; });
    if (longest.id < 0 || !is_short ||
        (cutting.method == Method::kLookUp && longest.length < rest.size())) {
      labels->ids.resize(count);
      if (pieces.unknown_id >= 0)
        return labels->AddUnknown(word, pieces.unknown_id);
      return InvalidArgument("the vocabulary cannot spell '",
                             word.substr(word[0] == ' '),
                             "'; add it, or give an unknown_token");
    }
    labels->ids.push_back(longest.id);
    rest.remove_prefix(longest.length);
  }
  return {};
}

}  // namespace

Status SegmentPart(const Pieces& pieces, std::string_view all,
                   const Cutting& cutting, EncodedLabels* labels) {
  if (cutting.method == Method::kLookUp || cutting.method == Method::kWordPiece)
    return SegmentGreedily(pieces, all, cutting, labels);
  std::vector<Step> steps(all.size() + 1);
  for (size_t at = all.size(); at-- > 0;) {
    const size_t skipped = FirstAtomBytes(all.substr(at), cutting.atom);
    // It is better to blame a word's last character than its boundary.
    const bool is_stray =
        cutting.atom == Atom::kWithSpaceAfter && all[at] == ' ';
    Step best = {steps[at + skipped].unknowns + 1 + is_stray, skipped};
    ForEachMatch(pieces, all.substr(at), [&](size_t length, int32_t id) {
      const int64_t unknowns = steps[at + length].unknowns;
      if (unknowns <= best.unknowns) best = {unknowns, length, id};
    });
    steps[at] = best;
  }
  // The first word can do without its boundary.
  size_t at = pieces.marks_first_word && !all.empty() && all[0] == ' ' &&
              steps[1].unknowns < steps[0].unknowns;
  for (; at < all.size(); at += steps[at].length) {
    if (steps[at].id >= 0) {
      labels->ids.push_back(steps[at].id);
    } else {
      CTC_RETURN_IF_ERROR(labels->AddUnknown(all.substr(at, steps[at].length),
                                             pieces.unknown_id));
    }
  }
  return {};
}

Status Segment(const Pieces& pieces, std::string_view text,
               EncodedLabels* labels) {
  // Where no piece is the bare boundary, an unknown character takes it along.
  const bool takes_boundary = pieces.marks_first_word && !IsPiece(pieces, ' ');
  return SegmentPart(
      pieces, WithSingleSpaces(pieces, text),
      {takes_boundary ? Atom::kWithSpaceBefore : Atom::kCharacter}, labels);
}

}  // namespace tf_ctc
