#include "cc/regex/character_set.h"

#include <algorithm>
#include <map>

namespace tf_ctc {
namespace {

constexpr uint32_t kPastLastCased = 0x1f000, kPastLastSpace = 0x3001;

// For each letter that has another case, all its forms. "k" has three, since
// the sign for kelvins is one.
std::map<uint32_t, std::vector<uint32_t>> FindCaseForms() {
  std::map<uint32_t, std::vector<uint32_t>> by_lower, forms;
  for (uint32_t code = 0; code < kPastLastCased; ++code) {
    const uint32_t lower = code == U'İ' ? 'i' : ToLower(ToUpper(code));
    if (lower != code) by_lower[lower].push_back(code);
  }
  for (auto& [lower, group] : by_lower) {
    group.push_back(lower);
    for (const uint32_t code : group) forms[code] = group;
  }
  return forms;
}

// The characters below `end` that pass the test.
CharacterSet Those(uint32_t end, bool (*passes)(uint32_t)) {
  CharacterSet set;
  for (uint32_t code = 0; code < end; ++code) {
    if (passes(code)) set.push_back({code, code});
  }
  return Merged(set);
}

}  // namespace

CharacterSet Merged(CharacterSet ranges) {
  std::sort(ranges.begin(), ranges.end());
  CharacterSet merged;
  for (const CodeRange& range : ranges) {
    if (merged.empty() || range.first > merged.back().last + 1)
      merged.push_back(range);
    merged.back().last = std::max(merged.back().last, range.last);
  }
  return merged;
}

CharacterSet Complement(const CharacterSet& set) {
  CharacterSet rest;
  uint32_t next = 0;
  for (const CodeRange& range : Merged(set)) {
    if (range.first > next) rest.push_back({next, range.first - 1});
    next = range.last + 1;
  }
  if (next <= kLastCode) rest.push_back({next, kLastCode});
  return rest;
}

CharacterSet InAnyCase(const CharacterSet& set, bool only_ascii) {
  static const auto forms = FindCaseForms();
  const uint32_t highest = only_ascii ? 0x7f : kLastCode;
  CharacterSet all = set;
  for (const CodeRange& range : Merged(set)) {
    for (auto at = forms.lower_bound(range.first);
         at != forms.end() && at->first <= std::min(range.last, highest);
         ++at) {
      for (const uint32_t code : at->second) {
        if (code <= highest) all.push_back({code, code});
      }
    }
  }
  return Merged(all);
}

CharacterSet CategorySet(char letter, bool only_ascii) {
  if (letter < 'a') return Complement(CategorySet(letter + 32, only_ascii));
  if (letter == 'd') return only_ascii ? CharacterSet{{'0', '9'}} : Digits();
  static const CharacterSet spaces = Those(kPastLastSpace, IsWhiteSpace);
  if (letter == 's')
    return only_ascii ? CharacterSet{{'\t', '\r'}, {' ', ' '}} : spaces;
  CharacterSet word = only_ascii
                          ? CharacterSet{{'0', '9'}, {'A', 'Z'}, {'a', 'z'}}
                          : LettersAndNumerals();
  word.push_back({'_', '_'});
  return Merged(word);
}

CharacterSet PosixSet(std::string_view name, bool only_ascii) {
  if (name == "digit" || name == "space")
    return CategorySet(name[0], only_ascii);
  if (name == "xdigit") return {{'0', '9'}, {'A', 'F'}, {'a', 'f'}};
  if (name == "blank") return {{'\t', '\t'}, {' ', ' '}};
  if (name == "alnum" || name == "alpha") {
    CharacterSet others = CategorySet('W', only_ascii);
    others.push_back({'_', '_'});
    if (name == "alpha") {
      for (const CodeRange& range : Digits()) others.push_back(range);
    }
    return Complement(others);
  }
  const uint32_t end = only_ascii ? 0x80 : kPastLastCased;
  if (name == "upper")
    return Those(end, [](uint32_t x) { return ToLower(x) != x; });
  if (name == "lower")
    return Those(end, [](uint32_t x) { return ToUpper(x) != x || x == U'ß'; });
  if (name == "punct") return Those(end, IsPunctuation);
  return {};
}

}  // namespace tf_ctc
