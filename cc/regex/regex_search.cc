#include "cc/regex/regex_search.h"

#include "cc/unicode/utf8.h"

namespace tf_ctc {

RegexSearch::RegexSearch(const std::vector<std::string_view>& alternatives) {
  for (std::string_view source : alternatives) {
    const bool leaves_last = source == R"(\s+(?!\S))";
    if (leaves_last) source = R"(\s+)";
    PatternBudget budget(source);
    const Regex regex = ParseRegex(source, &budget);
    const LetterGroups groups(regex.sets, &budget);
    alternatives_.push_back(
        {groups, {regex, groups, &budget, Matches::kPreferred}, leaves_last});
  }
}

size_t RegexSearch::MatchedBytes(std::string_view text) const {
  for (const auto& [groups, automaton, leaves_last] : alternatives_) {
    size_t longest = 0;
    int32_t state = 0;
    for (size_t at = 0; at < text.size();) {
      const Character character = FirstCharacter(text.substr(at));
      state = automaton.transitions.Next(state, groups.Of(character.code));
      if (state == Transitions::kNowhere) break;
      at += character.bytes;
      if (automaton.accepts[state]) longest = at;
    }
    if (leaves_last && 0 < longest && longest < text.size())
      longest -= LastCharacter(text.substr(0, longest)).bytes;
    if (longest > 0) return longest;
  }
  return 0;
}

std::vector<RegexSearch::Run> RegexSearch::Cut(std::string_view text) const {
  std::vector<Run> runs;
  for (size_t at = 0;;) {
    const size_t matched = MatchedBytes(text.substr(at));
    if (matched == 0 && at < text.size()) {
      at += FirstCharacter(text.substr(at)).bytes;
      continue;
    }
    if (at > 0) runs.push_back({text.substr(0, at), false});
    if (matched == 0) return runs;
    runs.push_back({text.substr(at, matched), true});
    text.remove_prefix(at + matched);
    at = 0;
  }
}

}  // namespace tf_ctc
