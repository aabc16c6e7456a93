// Parses the regular expressions of Python's `re` that an automaton can match.
//
// Patterns also come from C and from tensors, where there is no Python to ask.
#ifndef CC_REGEX_REGEX_PARSER_H_
#define CC_REGEX_REGEX_PARSER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cc/core/status.h"
#include "cc/regex/character_set.h"

namespace tf_ctc {

struct RegexNode {
  static constexpr uint32_t kUnbounded = UINT32_MAX;

  // The last four match no character, but test the place in the text.
  enum Kind {
    kSequence,
    kChoice,
    kRepeat,
    kSet,
    kStart,
    kEnd,
    kWordBoundary,
    kNoWordBoundary
  };

  Kind kind = kSequence;
  int32_t set =
      -1;  // For a word boundary, it is the set that words consist of.
  uint32_t least = 0, most = 0;  // How often a repeat has its only part.
  std::vector<RegexNode> parts = {};
};

struct Regex {
  RegexNode root;
  std::vector<CharacterSet> sets;
  std::vector<std::string> set_sources;  // How each set was first written.
};

// How much more work compiling a pattern may take. A short pattern can have a
// huge automaton, while a list needs a state for each of its characters.
class PatternBudget {
 public:
  static constexpr int64_t kFreeStates = 100'000, kStepsForEachState = 50;

  explicit PatternBudget(std::string_view source)
      : most_states_(kFreeStates + source.size()),
        steps_(kStepsForEachState * most_states_) {}

  // These throw a Status once the limit is passed.
  void CheckStates(int64_t states) const {
    if (states > most_states_) Refuse();
  }
  void Spend(int64_t steps) {
    if ((steps_ -= steps) < 0) Refuse();
  }

 private:
  [[noreturn]] void Refuse() const {
    throw InvalidArgument("it is too large: its automaton may have ",
                          most_states_, " states, with ", kStepsForEachState,
                          " transitions each on average. Use smaller counts, "
                          "or * and + in their place");
  }

  int64_t most_states_, steps_;
};

// Throws a Status that names what is wrong, and where.
Regex ParseRegex(std::string_view source, PatternBudget* budget);

}  // namespace tf_ctc

#endif  // CC_REGEX_REGEX_PARSER_H_
