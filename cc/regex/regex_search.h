// Finds the matches of a regular expression inside a text.
#ifndef CC_REGEX_REGEX_SEARCH_H_
#define CC_REGEX_REGEX_SEARCH_H_

#include <string_view>
#include <vector>

#include "cc/regex/character_automaton.h"

namespace tf_ctc {

// It finds what a backtracking search would, if all repeats are greedy. At each
// place, the first alternative that matches wins.
class RegexSearch {
 public:
  struct Run {
    std::string_view text;
    bool is_match;
  };

  // Throws a Status if an alternative cannot be compiled.
  explicit RegexSearch(const std::vector<std::string_view>& alternatives);

  // Cuts the whole text into matches and what lies between. None is empty.
  std::vector<Run> Cut(std::string_view text) const;

 private:
  struct Alternative {
    LetterGroups groups;
    CharacterAutomaton automaton;
    // Whether a run's last space is left for the next word, as in GPT-2. That
    // is the only look-ahead that is supported.
    bool leaves_last;
  };

  size_t MatchedBytes(std::string_view text) const;

  std::vector<Alternative> alternatives_;
};

}  // namespace tf_ctc

#endif  // CC_REGEX_REGEX_SEARCH_H_
