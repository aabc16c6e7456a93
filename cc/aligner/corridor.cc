#include "cc/aligner/corridor.h"

#include <algorithm>
#include <deque>
#include <numeric>
#include <optional>
#include <utility>

#include "cc/core/hash.h"

namespace tf_ctc::aligner {
namespace {

constexpr int kAnchorLetters = 10;  // By LetterWeight.
// Where a text repeats itself, each repetition in the speech is tried against
// this many of the text's. They are the nearest in rank.
constexpr int64_t kMostRepeats = 32;
constexpr int64_t kDoubtedAnchors = 4;
// These three are in letters.
constexpr int32_t kMargin = 16;
constexpr int32_t kMostHalfWidth = 600;
constexpr int32_t kUnheardLetters = 250;
// A recording with no more letters may have too few anchors to find it by.
constexpr size_t kClipLetters = 300;
// The clock counts heard letters, and goes on slowly where nothing is heard.
constexpr float kLettersPerSilentFrame = 0.05;

struct Anchor {
  int32_t frame, position;
};

struct Key {
  bool operator<(const Key& other) const {
    return hash != other.hash ? hash < other.hash : place < other.place;
  }

  uint64_t hash;
  int32_t place;
};

std::optional<uint64_t> HashStart(std::u32string_view letters) {
  uint64_t hash = 0;
  int count = 0;
  for (const char32_t letter : letters) {
    if (IsAccent(letter)) continue;
    hash = Mix(hash, letter);
    count += LetterWeight({&letter, 1});
    if (count >= kAnchorLetters) return hash;
  }
  return std::nullopt;
}

// What a greedy decoder hears.
struct Heard {
  Heard(const Recording& recording, const TokenLetters& tokens) {
    for (int32_t t = 0; t < recording.size(); ++t) {
      if (recording[t].speech == 0 || !recording.StartsToken(t)) continue;
      starts.push_back({t, letters.size()});
      letters += tokens[recording[t].best_class].letters;
    }
  }

  std::u32string letters;
  // Each token's frame, and its place in `letters`.
  std::vector<std::pair<int32_t, size_t>> starts;
};

// A key's place is a frame at which a token starts.
std::vector<Key> KeysOf(const Heard& heard) {
  std::vector<Key> keys;
  for (const auto& [frame, at] : heard.starts) {
    if (const auto hash =
            HashStart(std::u32string_view(heard.letters).substr(at)))
      keys.push_back({*hash, frame});
  }
  return keys;
}

// The positions of the words that start with the same letters.
struct Repeats {
  uint64_t hash = 0;
  int32_t begin = 0, end = 0;  // A range of the sorted keys.
  int32_t heard = 0, seen = 0;
};

class WordStarts {
 public:
  explicit WordStarts(const Script& script) {
    const std::u32string_view letters = script.letters;
    for (const ScriptWord& word : script.words) {
      if (const auto hash = HashStart(letters.substr(word.begin)))
        keys_.push_back({*hash, word.begin});
    }
    std::sort(keys_.begin(), keys_.end());
    table_.resize(2 * keys_.size() + 1);
    for (size_t i = 0; i < keys_.size(); ++i) {
      Repeats& repeats = Find(keys_[i].hash);
      if (repeats.end == 0) repeats = {keys_[i].hash, static_cast<int32_t>(i)};
      repeats.end = i + 1;
    }
  }

  // The range is empty if no word starts so.
  Repeats& Find(uint64_t hash) {
    size_t slot = (hash >> 32) * table_.size() >> 32;
    while (table_[slot].end != 0 && table_[slot].hash != hash)
      slot = slot + 1 < table_.size() ? slot + 1 : 0;
    return table_[slot];
  }
  int32_t position(int32_t key) const { return keys_[key].place; }

 private:
  std::vector<Key> keys_;
  std::vector<Repeats> table_;
};

// Finds the longest increasing subsequence of the positions offered. Those of
// one frame must come in falling order, so that at most one of them is used.
class LongestChain {
 public:
  void Offer(Anchor anchor) {
    const size_t length =
        std::lower_bound(ends_.begin(), ends_.end(), anchor.position) -
        ends_.begin();
    if (length == ends_.size()) {
      ends_.push_back(-1);
      last_links_.push_back(-1);
    }
    if (ends_[length] == anchor.position) return;
    ends_[length] = anchor.position;
    links_.push_back({anchor, length ? last_links_[length - 1] : -1});
    last_links_[length] = links_.size() - 1;
  }

  void AppendReversed(std::vector<Anchor>* chain) const {
    for (int64_t link = ends_.empty() ? -1 : last_links_.back(); link >= 0;
         link = links_[link].previous) {
      chain->push_back(links_[link].anchor);
    }
  }

 private:
  struct Link {
    Anchor anchor;
    int64_t previous;
  };

  // For each length, the lowest position at which a chain of it ends.
  std::vector<int32_t> ends_;
  std::vector<int64_t> last_links_;
  std::deque<Link> links_;
};

// The first and the last anchor are the two ends of the text and the speech.
std::vector<Anchor> FindAnchors(const std::vector<Key>& heard, int32_t frames,
                                const Script& script) {
  WordStarts starts(script);
  for (const Key& key : heard) ++starts.Find(key.hash).heard;
  LongestChain chain;
  for (const Key& key : heard) {
    Repeats& repeats = starts.Find(key.hash);
    const int64_t count = repeats.end - repeats.begin;
    if (count == 0) continue;
    const int64_t tried = std::min(count, kMostRepeats);
    const int64_t first = std::clamp<int64_t>(
        repeats.seen++ * count / repeats.heard - tried / 2, 0, count - tried);
    for (int64_t i = first + tried; i-- > first;)
      chain.Offer({key.place, starts.position(repeats.begin + i)});
  }
  std::vector<Anchor> anchors = {{frames, script.size()}};
  chain.AppendReversed(&anchors);
  anchors.push_back({0, 0});
  std::reverse(anchors.begin(), anchors.end());
  return anchors;
}

// Finds the stretch of the text with the least edit distance to a short clip.
// It takes the place of the anchors if it is near enough and has none of them.
void AnchorClip(const Heard& heard, const Script& script,
                std::vector<Anchor>* anchors) {
  const int32_t size = heard.letters.size();
  if (size == 0 || heard.letters.size() > kClipLetters ||
      script.size() < size + kUnheardLetters)
    return;
  std::vector<int32_t> distances(size + 1);
  std::iota(distances.begin(), distances.end(), 0);
  int32_t least = size, end = 0;
  for (int32_t at = 0; at < script.size(); ++at) {
    for (int32_t i = 1, diagonal = 0; i <= size; ++i) {
      const int32_t changed =
          diagonal + (heard.letters[i - 1] != script.letters[at]);
      diagonal = distances[i];
      distances[i] = std::min({changed, diagonal + 1, distances[i - 1] + 1});
    }
    if (distances[size] < least) least = distances[size], end = at + 1;
  }
  const int32_t begin = std::max(end - size, 0);
  const bool agrees = std::any_of(
      anchors->begin() + 1, anchors->end() - 1,
      [&](Anchor x) { return begin <= x.position && x.position < end; });
  if (agrees || (anchors->size() > 2 && 3 * least > size)) return;
  *anchors = {anchors->front(),
              {heard.starts.front().first, begin},
              {heard.starts.back().first, end},
              anchors->back()};
}

std::vector<double> MakeClock(const Recording& recording,
                              const TokenLetters& tokens) {
  std::vector<double> clock(recording.size() + 1);
  for (int32_t t = 0; t < recording.size(); ++t) {
    const HeardFrame& frame = recording[t];
    clock[t + 1] = clock[t] + kLettersPerSilentFrame +
                   frame.speech * tokens[frame.best_class].letters.size();
  }
  return clock;
}

// Between two anchors, keeps only as much text at either end as could have been
// spoken. The anchors move with their words.
void RemoveUnreachable(const std::vector<double>& clock,
                       std::vector<Anchor>* anchors, Script* script) {
  Script kept;
  size_t w = 0;
  int32_t begin = 0;
  for (size_t i = 1; i < anchors->size(); ++i) {
    Anchor& end = (*anchors)[i];
    const double reach = kUnheardLetters + 2 * (clock[end.frame] -
                                                clock[(*anchors)[i - 1].frame]);
    for (; w < script->words.size() && script->words[w].begin < end.position;
         ++w) {
      const ScriptWord& word = script->words[w];
      if (std::min(word.begin - begin, end.position - word.end) <= reach)
        kept.Add(word, script->LettersOf(word));
    }
    begin = std::exchange(end.position, kept.size());
  }
  *script = std::move(kept);
}

// Widens the windows to word boundaries, and until each overlaps the next.
void Connect(const Script& script, std::vector<Window>* windows) {
  windows->front().first = 0;
  windows->back().last = script.size();
  const auto boundary = [&](size_t w) {
    return w < script.words.size() ? script.words[w].begin : script.size();
  };
  size_t first = 0, last = 0;
  for (Window& window : *windows) {
    while (first < script.words.size() && boundary(first + 1) <= window.first)
      ++first;
    while (last < script.words.size() && boundary(last) < window.last) ++last;
    window = {boundary(first), boundary(last)};
  }
  for (size_t t = 0; t + 1 < windows->size(); ++t) {
    Window& window = (*windows)[t];
    window.last = std::max(window.last, (*windows)[t + 1].first);
  }
}

}  // namespace

std::vector<Window> FindCorridor(const Recording& recording,
                                 const TokenLetters& tokens, Script* script) {
  const Heard heard(recording, tokens);
  std::vector<Anchor> anchors =
      FindAnchors(KeysOf(heard), recording.size(), *script);
  AnchorClip(heard, *script, &anchors);
  const std::vector<double> clock = MakeClock(recording, tokens);
  RemoveUnreachable(clock, &anchors, script);
  const auto anchor = [&](int64_t i) {
    return anchors[std::clamp<int64_t>(i, 0, anchors.size() - 1)];
  };
  std::vector<Window> windows;
  windows.reserve(clock.size());
  size_t i = 0;
  for (int32_t t = 0; t <= recording.size(); ++t) {
    while (i + 2 < anchors.size() && anchors[i + 1].frame <= t) ++i;
    const Anchor before = anchors[i], after = anchors[i + 1];
    const double span = clock[after.frame] - clock[before.frame];
    const double share = span > 0 ? (clock[t] - clock[before.frame]) / span : 0;
    const int32_t middle =
        before.position + share * (after.position - before.position);
    windows.push_back(
        {std::max(anchor(int64_t(i) - kDoubtedAnchors).position - kMargin,
                  middle - kMostHalfWidth),
         std::min(anchor(i + 1 + kDoubtedAnchors).position + kMargin,
                  middle + kMostHalfWidth)});
  }
  Connect(*script, &windows);
  return windows;
}

}  // namespace tf_ctc::aligner
