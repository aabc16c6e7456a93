// Turns timed tokens into timed words.
#ifndef CC_UNICODE_WORDS_H_
#define CC_UNICODE_WORDS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tf_ctc {

// What each class adds to a text. A space is a word boundary.
using Spellings = std::vector<std::string_view>;

// A run of frames on a path. `frames` counts those of them that emit a token,
// and `probabilities` sums the path's probability in each of these.
struct Stretch {
  float confidence() const { return frames > 0 ? probabilities / frames : 0; }

  int64_t start = 0;
  int64_t end = 0;
  int64_t frames = 0;
  double probabilities = 0;
};

// What a beam search knows about whether a token is right.
struct Evidence {
  bool operator==(const Evidence& other) const {
    return log_prob == other.log_prob && doubt == other.doubt;
  }

  // The acoustic log-probability that it comes next, given the tokens before.
  float log_prob = 0;
  // Minus the log of the share of the hypotheses that have its word. Only the
  // sum over a word's tokens and the spaces after them has this meaning.
  float doubt = 0;
};

struct TimedToken : Stretch {
  int32_t label = 0;
  Evidence evidence = {};
};

// The blanks between its tokens do not count towards its confidence.
struct TimedWord : Stretch {
  std::string text;
  size_t first_token = 0, end_token = 0;
};

// Every label must have a spelling. The words are valid UTF-8.
std::vector<TimedWord> GroupWords(const std::vector<TimedToken>& tokens,
                                  const Spellings& spellings);

std::string JoinWords(const std::vector<TimedWord>& words);

// A name is a token in brackets, such as <unk>. It is written whole, and says
// nothing about the letters of real words.
inline bool IsName(std::string_view text) {
  return text.size() > 2 && ((text[0] == '<' && text.back() == '>') ||
                             (text[0] == '[' && text.back() == ']'));
}

inline bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

// Calls `visit` on each run of bytes between ASCII white space.
template <bool (&is_space)(char) = IsSpace, class Visit>
void ForEachWord(std::string_view text, Visit visit) {
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at < end; ++at) {
    if (is_space(*at)) continue;
    const char* const begin = at;
    while (at < end && !is_space(*at)) ++at;
    visit(std::string_view(begin, at - begin));
    if (at == end) return;
  }
}

}  // namespace tf_ctc

#endif  // CC_UNICODE_WORDS_H_
