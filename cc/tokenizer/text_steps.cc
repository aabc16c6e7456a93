#include "cc/tokenizer/text_steps.h"

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <unordered_map>
#include <utility>

#include "cc/core/span.h"
#include "cc/core/trie.h"
#include "cc/regex/regex_search.h"
#include "cc/tokenizer/character_map.h"
#include "cc/unicode/unicode.h"
#include "cc/unicode/utf8.h"

namespace tf_ctc {
namespace {

using Parts = std::vector<TextSteps::Part>;
using Step = TextSteps::Step;
using Strings = std::vector<std::string_view>;

// Finds the longest of some keys at the start of a text.
class Keys {
 public:
  explicit Keys(const Strings& keys)
      : arrays_(Numbered({keys.begin(), keys.end()})) {}

  // Gives its size in bytes, or 0.
  size_t Match(std::string_view text, uint32_t* number) const {
    const Trie trie(arrays_);
    size_t longest = 0;
    uint32_t node = kRootNode;
    for (size_t at = 0; at < text.size() && node != kAbsent; ++at) {
      if (trie.WordAt(node = trie.Child(node, text[at])) == kAbsent) continue;
      *number = trie.WordAt(node);
      longest = at + 1;
    }
    return longest;
  }

 private:
  TrieArrays arrays_;
};

std::string_view Stripped(std::string_view text, bool left, bool right) {
  while (left && !text.empty() && IsWhiteSpace(FirstCharacter(text).code))
    text.remove_prefix(FirstCharacter(text).bytes);
  while (right && !text.empty() && IsWhiteSpace(LastCharacter(text).code))
    text.remove_suffix(LastCharacter(text).bytes);
  return text;
}

template <class Change>
Step Changing(Change change) {
  return [change](std::string text, bool, Parts* parts) {
    parts->push_back({change(text)});
  };
}

// `match(text, &replacement)` gives the bytes to replace at the text's start.
template <class Match>
Step Rewriting(Match match) {
  return Changing([match](std::string_view text) {
    std::string rewritten;
    while (!text.empty()) {
      std::string_view replacement = text.substr(0, 1);
      text.remove_prefix(std::max<size_t>(match(text, &replacement), 1));
      rewritten += replacement;
    }
    return rewritten;
  });
}

struct AddedToken {
  int32_t id, strips_left, strips_right;
};

Step Taking(const Strings& texts, std::vector<AddedToken> tokens) {
  tokens.resize(texts.size(), {-1, 0, 0});
  return [keys = Keys(texts), tokens](std::string whole, bool, Parts* parts) {
    std::string_view text = whole;
    for (size_t at = 0; at < text.size();) {
      uint32_t number;
      const size_t size = keys.Match(text.substr(at), &number);
      if (size == 0) {
        ++at;
        continue;
      }
      const AddedToken& token = tokens[number];
      parts->push_back({std::string(
          Stripped(text.substr(0, at), false, token.strips_left))});
      parts->push_back({std::string(text.substr(at, size)), token.id});
      text = Stripped(text.substr(at + size), token.strips_right, false);
      at = 0;
    }
    parts->push_back({std::string(text)});
  };
}

Step Mapping(const Strings& from, const Strings& given) {
  std::vector<std::string> to(given.begin(), given.end());
  to.resize(from.size());
  return Rewriting([keys = Keys(from), to](std::string_view text,
                                           std::string_view* replacement) {
    uint32_t number;
    const size_t size = keys.Match(text, &number);
    if (size > 0) *replacement = to[number];
    return size;
  });
}

// Finishes a Unicode normal form on a decomposed text. It sorts each run of
// combining marks by their classes, and then composes the given pairs.
Step Composing(std::string_view class_rows, std::string_view pair_rows) {
  std::unordered_map<uint32_t, uint32_t> classes;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> pairs;
  for (std::array<uint32_t, 2> x; Take(&class_rows, &x);) classes[x[0]] = x[1];
  for (std::array<uint32_t, 3> x; Take(&pair_rows, &x);)
    pairs[{x[0], x[1]}] = x[2];
  return Changing([classes, pairs](std::string_view text) {
    struct Code {
      uint32_t code, rank;
    };
    std::vector<Code> codes, kept;
    ForEachCharacter(text, [&](Character x, std::string_view) {
      const auto found = classes.find(x.code);
      codes.push_back({x.code, found == classes.end() ? 0 : found->second});
    });
    for (auto run = codes.begin(); run != codes.end();) {
      const auto end = std::find_if(run + 1, codes.end(),
                                    [](Code x) { return x.rank == 0; });
      std::stable_sort(run, end,
                       [](Code x, Code y) { return x.rank < y.rank; });
      run = end;
    }
    size_t base = SIZE_MAX;
    for (const Code next : codes) {
      if (base < kept.size() &&
          (base + 1 == kept.size() || kept.back().rank < next.rank)) {
        if (const auto pair = pairs.find({kept[base].code, next.code});
            pair != pairs.end()) {
          kept[base].code = pair->second;
          continue;
        }
      }
      if (next.rank == 0) base = kept.size();
      kept.push_back(next);
    }
    std::string composed;
    for (const Code x : kept) AppendCharacter(x.code, &composed);
    return composed;
  });
}

// A match gives way to the strings in `around`, with the match between any two.
Step Replacing(RegexSearch search, const Strings& given) {
  const std::vector<std::string> around(given.begin(), given.end());
  return Changing([search, around](std::string_view text) {
    std::string replaced;
    for (const auto [run, is_match] : search.Cut(text)) {
      if (!is_match) replaced += run;
      for (size_t i = 0; is_match && i < around.size(); ++i)
        replaced.append(i > 0 ? run : "").append(around[i]);
    }
    return replaced;
  });
}

// `behaviour` says where a match goes, in the words of Hugging Face's Split.
Step Splitting(RegexSearch search, std::string behaviour, bool inverts) {
  return [=](std::string text, bool, Parts* parts) {
    const std::vector<RegexSearch::Run> runs = search.Cut(text);
    for (size_t i = 0; i < runs.size(); ++i) {
      const bool is_match = runs[i].is_match != inverts;
      if (is_match && behaviour == "Removed") {
        parts->emplace_back();
        continue;
      }
      const bool joins =
          i > 0 && (runs[i].is_match == runs[i - 1].is_match
                        ? behaviour == "Contiguous"
                        : behaviour == (is_match ? "MergedWithPrevious"
                                                 : "MergedWithNext"));
      (joins ? parts->back() : parts->emplace_back()).text += runs[i].text;
    }
  };
}

// `where` is "always", "if missing", or "if missing at the start".
Step Prefixing(std::string prefix, std::string where) {
  return [=](std::string text, bool is_first, Parts* parts) {
    const bool adds =
        where == "always" || (text.compare(0, prefix.size(), prefix) != 0 &&
                              (is_first || where == "if missing"));
    parts->push_back({adds ? prefix + text : text});
  };
}

}  // namespace

Step TextSteps::StepOf(Strings fields) const {
  fields.resize(4);
  const std::string_view name = fields[0];
  const std::string first(fields[1]), second(fields[2]), third(fields[3]);
  if (name == "take") {
    // The tokens are looked for in the form that the steps so far give them.
    std::vector<std::string> texts;
    for (const std::string_view token : UnpackStrings(first)) {
      std::string& text = texts.emplace_back();
      for (const Part& part : Apply(std::string(token))) text += part.text;
    }
    return Taking({texts.begin(), texts.end()},
                  Span<AddedToken>(second).Copy());
  }
  if (name == "map")
    return Mapping(UnpackStrings(first), UnpackStrings(second));
  if (name == "compose") return Composing(first, second);
  if (name == "replace")
    return Replacing(RegexSearch(UnpackStrings(first)), UnpackStrings(second));
  if (name == "split")
    return Splitting(RegexSearch(UnpackStrings(first)), second, !third.empty());
  if (name == "prefix") return Prefixing(first, second);
  if (name == "suffix")
    return Changing([=](const std::string& text) { return text + first; });
  if (name == "strip") {
    return Changing([=](std::string_view text) {
      return std::string(Stripped(text, !first.empty(), !second.empty()));
    });
  }
  if (name != "character map") throw InvalidArgument("it has an unknown name");
  return Rewriting([map = std::make_shared<CharacterMap>(first)](
                       std::string_view text, std::string_view* replacement) {
    return map->Match(text, replacement);
  });
}

Status TextSteps::Build(const std::vector<std::string_view>& steps) try {
  for (const std::string_view step : steps)
    steps_.push_back(StepOf(UnpackStrings(step)));
  return {};
} catch (const Status& status) {
  return InvalidArgument("encode cannot run a step of this tokenizer: ",
                         status.message);
}

std::vector<TextSteps::Part> TextSteps::Apply(std::string text) const {
  Parts parts, next;
  if (!text.empty()) parts.push_back({std::move(text)});
  for (const Step& step : steps_) {
    next.clear();
    for (Part& part : parts) {
      if (part.id >= 0) {
        next.push_back(std::move(part));
      } else {
        const size_t first = next.size();
        step(std::move(part.text), part.starts_text, &next);
        for (size_t i = first; i < next.size(); ++i)
          next[i].starts_text = part.starts_text && i == first;
      }
    }
    parts.clear();
    for (Part& part : next) {
      if (!part.text.empty()) parts.push_back(std::move(part));
    }
  }
  return parts;
}

}  // namespace tf_ctc
