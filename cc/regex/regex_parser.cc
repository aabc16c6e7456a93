#include "cc/regex/regex_parser.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "cc/unicode/utf8.h"
#include "cc/unicode/words.h"

namespace tf_ctc {
namespace {

constexpr int kDeepestGroup = 200;
constexpr int64_t kStepsForPosixSet = 20'000;

// Each flag is a bit, in the order of this list.
constexpr std::string_view kFlagLetters = "aisxmu";
enum Flag {
  kAscii = 1,
  kAnyCase = 2,
  kDotAll = 4,
  kVerbose = 8,
  kUnicode = 32
};

class Parser {
 public:
  Parser(std::string_view source, PatternBudget* budget)
      : source_(source), rest_(source), budget_(budget) {}

  Regex Parse() && {
    if (ToValidUtf8(source_) != source_)
      throw InvalidArgument("it is not UTF-8");
    regex_.root = Choice(0);
    if (!rest_.empty()) Fail("this ')' closes no group", rest_);
    return std::move(regex_);
  }

 private:
  // `at` is the rest of the source from the fault on.
  [[noreturn]] void Fail(std::string_view cause, std::string_view at) const {
    const auto position =
        std::count_if(source_.begin(), source_.end() - at.size(),
                      [](char byte) { return !IsContinuationByte(byte); });
    throw InvalidArgument("at position ", position, ", ", cause);
  }
  [[noreturn]] void Refuse(std::string feature, std::string_view at) const {
    Fail(feature + " is not supported, since the search runs an automaton", at);
  }

  bool Sees(std::string_view choices) const {
    return !rest_.empty() && choices.find(rest_[0]) != choices.npos;
  }
  bool Eat(std::string_view text) {
    const bool found = rest_.substr(0, text.size()) == text;
    if (found) rest_.remove_prefix(text.size());
    return found;
  }
  uint32_t Next() {
    const Character character = FirstCharacter(rest_);
    rest_.remove_prefix(character.bytes);
    return character.code;
  }
  bool SkipPast(char end) {
    const size_t place = rest_.find(end);
    rest_.remove_prefix(place == rest_.npos ? rest_.size() : place + 1);
    return place != rest_.npos;
  }

  // Reads up to `most` digits, and tells how many there were.
  size_t Number(uint32_t base, size_t most, uint64_t* value) {
    size_t count = 0;
    for (*value = 0; count < most && !rest_.empty(); ++count, Next()) {
      const size_t digit = std::string_view("0123456789abcdef")
                               .find(rest_[0] > 0 ? ToLower(rest_[0]) : 0);
      if (digit >= base) break;
      *value = std::min<uint64_t>(*value * base + digit, UINT32_MAX - 1);
    }
    return count;
  }

  int32_t Intern(CharacterSet set, std::string_view start) {
    budget_->Spend(set.size());
    const auto [entry, is_new] = numbers_.try_emplace(set, regex_.sets.size());
    if (is_new) {
      regex_.sets.push_back(std::move(set));
      regex_.set_sources.emplace_back(start, 0, start.size() - rest_.size());
    }
    return entry->second;
  }

  CharacterSet Cased(const CharacterSet& set) const {
    return flags_ & kAnyCase ? InAnyCase(set, flags_ & kAscii) : set;
  }

  RegexNode Choice(int depth) {
    RegexNode choice = {RegexNode::kChoice};
    do {
      choice.parts.push_back(Sequence(depth));
      has_begun_ = true;
    } while (Eat("|"));
    return choice;
  }

  RegexNode Sequence(int depth) {
    RegexNode sequence;
    std::vector<RegexNode>& parts = sequence.parts;
    while (!rest_.empty() && !Sees("|)")) {
      const std::string_view start = rest_;
      if (flags_ & kVerbose && Sees(" \t\n\r\v\f#")) {
        if (Next() == '#') SkipPast('\n');
      } else if (Eat("(?#")) {
        if (!SkipPast(')')) Fail("this comment is not closed", start);
      } else if (std::optional<RegexNode> repeat = Quantifier()) {
        if (parts.empty() || parts.back().kind > RegexNode::kSet)
          Fail("there is nothing to repeat", start);
        if (parts.back().kind == RegexNode::kRepeat)
          Fail("a repeat follows a repeat", start);
        if (Sees("+")) Refuse("a possessive repeat", start);
        Eat("?");  // A lazy repeat matches the same whole texts.
        repeat->parts.push_back(std::move(parts.back()));
        parts.back() = *std::move(repeat);
      } else if (!Eat("(")) {
        parts.push_back(Atom());
        has_begun_ = true;
      } else if (std::optional<RegexNode> group = Group(depth + 1, start)) {
        parts.push_back(*std::move(group));
      }
    }
    return sequence;
  }

  std::optional<RegexNode> Quantifier() {
    const std::string_view start = rest_;
    uint64_t least = 0, most = RegexNode::kUnbounded;
    if (Eat("+")) {
      least = 1;
    } else if (Eat("?")) {
      most = 1;
    } else if (!Eat("*")) {
      if (!Eat("{")) return {};
      const bool has_least = Number(10, SIZE_MAX, &least), has_comma = Eat(",");
      if (!Number(10, SIZE_MAX, &most))
        most = has_comma ? RegexNode::kUnbounded : least;
      if (!(has_least || has_comma) || !Eat("}")) {
        rest_ = start;  // The brace is then an ordinary character.
        return {};
      }
      if (least > most) Fail("the first count is above the second", start);
    }
    return RegexNode{RegexNode::kRepeat, -1, uint32_t(least), uint32_t(most)};
  }

  int Flags() {
    int flags = 0;
    while (Sees(kFlagLetters)) flags |= 1 << kFlagLetters.find(Next());
    return flags;
  }

  // It gives nothing for flags that hold for the whole pattern.
  std::optional<RegexNode> Group(int depth, std::string_view start) {
    if (depth > kDeepestGroup) Fail("the groups are nested too deeply", start);
    if (Eat("?=") || Eat("?!")) Refuse("a look-ahead", start);
    if (Eat("?<=") || Eat("?<!")) Refuse("a look-behind", start);
    if (Eat("?P=")) Refuse("a back-reference", start);
    if (Eat("?(")) Refuse("a conditional group", start);
    if (Eat("?>")) Refuse("an atomic group", start);
    const int outer_flags = flags_;
    if (Eat("?P<")) {
      if (!SkipPast('>')) Fail("this group's name is not closed", start);
    } else if (Eat("?")) {
      const int added = Flags();
      flags_ = (flags_ & ~(added & kUnicode ? kAscii : 0)) | added;
      if (added && Eat(")")) {
        if (has_begun_) Fail("flags must come at the pattern's start", start);
        return {};
      }
      if (Eat("-")) flags_ &= ~Flags();
      if (!Eat(":")) Fail("Python has no such kind of group or flag", start);
    }
    has_begun_ = true;
    RegexNode choice = Choice(depth);
    if (!Eat(")")) Fail("this '(' is not closed", start);
    flags_ = outer_flags;
    return choice;
  }

  RegexNode Atom() {
    const std::string_view start = rest_;
    if (Eat("^") || Eat("\\A")) return {RegexNode::kStart};
    if (Eat("$") || Eat("\\Z") || Eat("\\z")) return {RegexNode::kEnd};
    if (Eat("\\b") || Eat("\\B")) {
      return {start[1] == 'b' ? RegexNode::kWordBoundary
                              : RegexNode::kNoWordBoundary,
              Intern(CategorySet('w', flags_ & kAscii), start)};
    }
    CharacterSet set;
    if (Eat(".")) {
      set = Complement(flags_ & kDotAll ? CharacterSet()
                                        : CharacterSet{{'\n', '\n'}});
    } else if (Eat("[")) {
      set = Class(start);
    } else if (!Category(&set)) {
      const uint32_t code = Literal(/*in_class=*/false);
      set = Cased({{code, code}});
    }
    return {RegexNode::kSet, Intern(std::move(set), start)};
  }

  CharacterSet Class(std::string_view start) {
    const bool is_negated = Eat("^");
    CharacterSet listed, categories;
    do {
      const std::string_view item = rest_;
      if (rest_.empty()) Fail("this '[' is not closed", start);
      const bool is_category = Category(&categories) || Posix(&categories);
      CodeRange range = {};
      if (!is_category) range.first = range.last = Literal(/*in_class=*/true);
      if (rest_.size() > 1 && rest_[1] != ']' && Eat("-")) {
        if (is_category || Category(&categories) ||
            (range.last = Literal(/*in_class=*/true)) < range.first)
          Fail("this is no range of characters", item);
      }
      if (!is_category) listed.push_back(range);
    } while (!Eat("]"));
    for (const CodeRange& range : Cased(listed)) categories.push_back(range);
    return is_negated ? Complement(categories) : Merged(categories);
  }

  // Appends the set of `\d` or its like, if one comes next.
  bool Category(CharacterSet* set) {
    for (const char letter : {'d', 's', 'w', 'D', 'S', 'W'}) {
      if (!Eat(std::string{'\\', letter})) continue;
      const CharacterSet category = CategorySet(letter, flags_ & kAscii);
      budget_->Spend(category.size());
      set->insert(set->end(), category.begin(), category.end());
      return true;
    }
    return false;
  }

  // Appends the set of `[:digit:]` or its like, if one comes next.
  bool Posix(CharacterSet* set) {
    const std::string_view start = rest_;
    const size_t end = rest_.find_first_not_of("abcdefghijklmnopqrstuvwxyz", 2);
    if (rest_.substr(0, 2) != "[:" || end == 2 || end == rest_.npos ||
        rest_.substr(end, 2) != ":]")
      return false;
    rest_.remove_prefix(end + 2);
    const CharacterSet named =
        Cased(PosixSet(start.substr(2, end - 2), flags_ & kAscii));
    if (named.empty()) Fail("this POSIX class is not supported", start);
    budget_->Spend(kStepsForPosixSet);
    set->insert(set->end(), named.begin(), named.end());
    return true;
  }

  uint32_t Literal(bool in_class) {
    const std::string_view start = rest_;
    if (!Eat("\\")) return Next();
    if (rest_.empty()) Fail("nothing follows the backslash", start);
    uint64_t code;
    if (Sees("0123456789")) {
      const size_t digits = Number(8, 3, &code);
      if (!in_class && start[1] != '0' && digits < 3)
        Refuse("a back-reference", start);
      if (!digits || code > 0xff) Fail("this is no octal character", start);
      return code;
    }
    if (Sees("xuU")) {
      const size_t digits = 2 << std::string_view("xuU").find(Next());
      if (Number(16, digits, &code) < digits || code > kLastCode)
        Fail("this is no hexadecimal character", start);
      return code;
    }
    constexpr std::string_view kControls = "abtnvfr";  // From U+0007 on.
    if (Sees(kControls)) return 7 + kControls.find(Next());
    if (Sees("N"))
      Fail("a named character is not supported; write the character", start);
    code = Next();
    if (code < 0x80 && ToLower(code) != ToUpper(code))
      Fail("Python has no escape " + std::string(start, 0, 2), start);
    return code;
  }

  const std::string_view source_;
  std::string_view rest_;
  PatternBudget* const budget_;
  int flags_ = 0;
  bool has_begun_ = false;  // Whether anything but flags has been read.
  std::map<CharacterSet, int32_t> numbers_;
  Regex regex_;
};

}  // namespace

Regex ParseRegex(std::string_view source, PatternBudget* budget) {
  return Parser(source, budget).Parse();
}

}  // namespace tf_ctc
