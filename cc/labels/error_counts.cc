#include "cc/labels/error_counts.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <unordered_map>

#include "cc/core/choice.h"

namespace tf_ctc {
namespace {

std::string TextOf(const std::vector<int32_t>& labels,
                   const std::vector<std::string_view>& spellings) {
  std::string text;
  for (const int32_t label : labels) {
    for (const char byte : spellings[label]) {
      if (byte != ' ' || (!text.empty() && text.back() != ' ')) text += byte;
    }
  }
  if (!text.empty() && text.back() == ' ') text.pop_back();
  return text;
}

// Cuts a text into units, and gives equal ones the same number.
std::vector<int32_t> NumberUnits(
    std::string_view text, ErrorUnit unit,
    std::unordered_map<std::string_view, int32_t>* numbers) {
  const bool words = unit == ErrorUnit::kWord;
  // In UTF-8, a byte of the form 10xxxxxx continues a character.
  const auto continues = [words](char byte) {
    return words ? byte != ' ' : (byte & 0xc0) == 0x80;
  };
  std::vector<int32_t> units;
  for (size_t begin = 0, end; begin < text.size(); begin = end + words) {
    for (end = begin + 1; end < text.size() && continues(text[end]);) ++end;
    units.push_back(
        numbers->try_emplace(text.substr(begin, end - begin), numbers->size())
            .first->second);
  }
  return units;
}

// Fills Levenshtein's table a row at a time.
ErrorCount Compare(const std::vector<int32_t>& guess,
                   const std::vector<int32_t>& reference) {
  std::vector<int32_t> row(reference.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const int32_t guessed : guess) {
    int32_t diagonal = row[0], left = ++row[0];
    for (size_t i = 0; i < reference.size(); ++i) {
      const int32_t swapped = diagonal + (reference[i] != guessed);
      diagonal = row[i + 1];
      row[i + 1] = left = std::min(std::min(swapped, diagonal + 1), left + 1);
    }
  }
  return {row.back(), static_cast<int32_t>(reference.size())};
}

}  // namespace

Status Parse(std::string_view name, ErrorUnit* unit) {
  return ParseChoice("unit", name, {"label", "character", "word"}, unit);
}

ErrorCount CountErrors(const std::vector<int32_t>& guess,
                       const std::vector<int32_t>& reference, ErrorUnit unit,
                       const std::vector<std::string_view>& spellings) {
  if (unit == ErrorUnit::kLabel) return Compare(guess, reference);
  const std::string guessed = TextOf(guess, spellings);
  const std::string wanted = TextOf(reference, spellings);
  std::unordered_map<std::string_view, int32_t> numbers;
  return Compare(NumberUnits(guessed, unit, &numbers),
                 NumberUnits(wanted, unit, &numbers));
}

}  // namespace tf_ctc
