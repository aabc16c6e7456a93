#include "cc/decoder/list_pattern.h"

#include <set>
#include <utility>

#include "cc/tokenizer/respelling.h"
#include "cc/unicode/letter.h"

namespace tf_ctc::decoder {
namespace {

// Python's re.escape takes these. A stored stream names its pattern by a hash
// of the source, so the set must not change.
constexpr std::string_view kEscaped = "()[]{}?*+-|^$\\.&~# ";

std::string WithSingleSpaces(std::string_view text) {
  std::string spaced;
  bool follows_space = false;
  for (const Letter& letter : LettersOf(text)) {
    const bool is_space = IsWhiteSpace(letter.code);
    if (std::exchange(follows_space, is_space) && !is_space && !spaced.empty())
      spaced += ' ';
    if (!is_space) AppendCharacter(letter.code, &spaced);
  }
  return spaced;
}

std::vector<std::string> ReadableForms(const std::string& text,
                                       const Alphabet& alphabet) {
  const auto is_spelled = [&](std::string_view form) {
    return alphabet.Lacking(form, /*in_any_case=*/false).empty();
  };
  if (is_spelled(text)) return {text};
  std::vector<std::string> forms;
  for (std::string form : Respellings(alphabet, text)) {
    form = WithSingleSpaces(is_spelled(form) ? form : alphabet.Fit(form));
    if (!form.empty() && is_spelled(form)) forms.push_back(std::move(form));
  }
  return forms;
}

}  // namespace

ListPattern::ListPattern(const std::vector<std::string_view>& texts,
                         const Alphabet& alphabet) {
  std::set<std::string> sorted;
  for (const std::string_view text : texts)
    sorted.insert(WithSingleSpaces(text));
  for (const std::string& text : sorted) {
    std::vector<std::string> forms = ReadableForms(text, alphabet);
    if (forms.empty()) forms.push_back(unreadable.emplace_back(text));
    for (const std::string& form : forms) {
      for (const char byte : form) {
        if (kEscaped.find(byte) != kEscaped.npos) source += '\\';
        source += byte;
      }
      source += '|';
    }
  }
  if (!source.empty()) source.pop_back();
  // An empty source would stand for no pattern, and not for the empty text.
  if (source.empty()) source = "()";
}

}  // namespace tf_ctc::decoder
