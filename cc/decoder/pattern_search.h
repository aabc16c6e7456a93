// What a beam search needs to follow a pattern, and always to end in a match.
#ifndef CC_DECODER_PATTERN_SEARCH_H_
#define CC_DECODER_PATTERN_SEARCH_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "cc/decoder/frame.h"
#include "cc/decoder/pattern.h"

namespace tf_ctc::decoder {

// Under a pattern, no class scores less than this. A match then exists even
// where a model has rounded its probabilities to 0.
inline constexpr double kLeastScoreUnderPattern = -1e4;

// A long list of texts needs a wider beam than the user's. If the start of the
// right text is misread, every text that starts more like the frames is ahead
// of it for a while. `pattern` may be null.
inline size_t WidthUnder(const Pattern* pattern, size_t beam_width) {
  constexpr size_t kPositionsForEachPrefix = 8, kWidest = 1024;
  const size_t positions = pattern ? pattern->transitions().states() : 0;
  return std::max(beam_width,
                  std::min(positions / kPositionsForEachPrefix, kWidest));
}

// How far a prefix may be behind the best, if `place` others are ahead of it.
// The leader may have all its costs still to come, so a beam of the user's
// width has no threshold. In a wider one, it falls to 40 nats at place 1,024.
// That empties the beam once one text is clearly the best.
inline double PatternThreshold(size_t place, size_t beam_width, size_t width) {
  return width == beam_width || place < beam_width
             ? std::numeric_limits<double>::infinity()
             : 1280 / std::sqrt(double(place));
}

// The classes of each symbol that are worth trying in a frame.
class SymbolChoices {
 public:
  struct Choice {
    int32_t c;
    double score;
  };

  void BeginFrame(const Pattern& pattern, const Frame& frame, int32_t blank,
                  double floor);

  // Gives, best first, those that score at least the floor, and the best three
  // in any case. One of three repeats neither the last token nor the next.
  const std::vector<Choice>& Of(int32_t symbol);

  bool Has(int32_t c);

 private:
  struct List {
    int64_t frame = -1;
    std::vector<Choice> choices;
  };

  const Pattern* pattern_ = nullptr;
  const Frame* frame_ = nullptr;
  int32_t blank_ = 0;
  double floor_ = 0;
  int64_t frame_number_ = 0;
  std::vector<List> lists_;  // By symbol.
};

// The Pareto front of rank and nearness to a match: each of its members ranks
// above all the hypotheses that need as few frames to become one.
class MatchFront {
 public:
  static constexpr size_t kMostKept = 6;

  struct Member {
    int32_t frames;
    double rank;
    int32_t number = 0;  // This is for the caller's use.
  };

  void Clear() { members_.clear(); }
  void Add(const Member& member);

  // The rank to beat for a hypothesis that needs this many frames.
  double BarFor(int32_t frames) const {
    for (const Member& member : members_) {
      if (member.frames <= frames) return member.rank;
    }
    return std::numeric_limits<double>::lowest();
  }

  // Both their ranks and their frames fall.
  const std::vector<Member>& members() const { return members_; }

 private:
  std::vector<Member> members_;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_PATTERN_SEARCH_H_
