#include "cc/aligner/best_path.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

namespace tf_ctc::aligner {
namespace {

constexpr double kNoPath = -INFINITY;
// The first pass keeps the scores at every this many frames. The second goes
// back and repeats each block, noting where every state came from.
constexpr int32_t kBlockFrames = 64;

// A path up to the previous frame. The first pass needs only its score.
struct Score {
  static Score Of(double score, int64_t) { return {score}; }
  Score Less(double cost) const { return {score - cost}; }

  double score = kNoPath;
};

struct TracedScore {
  static TracedScore Of(double score, int64_t state) { return {score, state}; }
  TracedScore Less(double cost) const { return {score - cost, state}; }

  double score = kNoPath;
  int64_t state = 0;
};

// These two keep `a` as the better in a tie, and compile without a branch.
template <class Source>
Source Better(Source a, Source b) {
  Source better = {b.score > a.score ? b.score : a.score};
  if constexpr (std::is_same_v<Source, TracedScore>)
    better.state =
        a.state ^ ((a.state ^ b.state) & -int64_t{b.score > a.score});
  return better;
}

template <class Source>
Source Worse(Source a, Source b) {
  Source worse = {a.score < b.score ? a.score : b.score};
  if constexpr (std::is_same_v<Source, TracedScore>)
    worse.state = a.state ^ b.state ^ Better(a, b).state;
  return worse;
}

// The paths that stand at a node. CTC needs a pause between equal tokens, so
// the second best is kept too. No two tokens that end at a node are equal.
template <class Source>
struct Arrivals {
  void Offer(Source source, int32_t source_label) {
    label ^= (label ^ source_label) & -int32_t{source.score > top[0].score};
    top[1] = Better(top[1], Worse(top[0], source));
    top[0] = Better(top[0], source);
  }
  Source best() const { return top[0]; }
  Source Before(int32_t token) const { return top[token == label]; }

  Source top[2];
  Source in_passage;              // Only at a word boundary.
  int32_t label = State::kPause;  // The best path's last.
};

// Moves the scores of a window's states on, one frame at a time. It leaves out
// the nodes past `last_node`.
template <class Source>
class Sweep {
 public:
  Sweep(const Recording& recording, const Script& script, const Graph& graph,
        const std::vector<Window>& windows)
      : last_node(script.size()),
        recording_(recording),
        script_(script),
        graph_(graph),
        windows_(windows),
        unit_(recording.contrast()) {}

  // These are the states of the window before frame `t`.
  int64_t FirstState(int32_t t) const {
    return graph_.nodes[windows_[t].first].first_state;
  }
  int64_t EndState(int32_t t) const {
    return graph_.nodes[LastNode(t) + 1].first_state;
  }

  // Lets each state emit frame `t`. With TracedScore, it notes in `steps_back`
  // how many states back each one's predecessor lies.
  void Step(int32_t t, int32_t* steps_back) {
    Gather(t, LastNode(t + 1));
    const int64_t old_begin = FirstState(t), begin = FirstState(t + 1),
                  end = EndState(t + 1);
    scores.resize(end - old_begin, kNoPath);
    next_scores_.resize(end - begin);
    const auto from_state = [&](int64_t s) {
      return Source::Of(scores[s - old_begin], s);
    };
    const HeardFrame frame = recording_[t];
    const auto score_of = recording_.Scores(t);
    const double unit = unit_, speech = unit * frame.speech;
    const double silence = unit * kSilenceInWord * frame.is_deep_silence /
                           recording_.frames_per_token();
    const double time =
        unit * kWildcardTime / recording_.frames_per_token() + silence;
    const int32_t before_window = windows_[t].first - 1;
    for (int64_t s = begin; s < end; ++s) {
      const State state = graph_.states[s];
      const Arrivals<Source>& arrivals =
          arrivals_[std::max(state.from - before_window, 0)];
      Source source = from_state(s);
      if (state.is_token()) {
        source = Better(source, arrivals.Before(state.label))
                     .Less(-score_of(state.label));
      } else if (state.label == State::kPauseInWord) {
        source = arrivals.best().Less(silence - frame.pause_score);
      } else if (state.label == State::kPauseInRomanisedWord) {
        source = arrivals.best().Less(
            silence +
            std::min<double>(-frame.pause_score, kExtraToken * speech));
      } else if (state.label == State::kPause) {
        source = arrivals.best().Less(-frame.pause_score);
      } else if (state.label == State::kExtra) {
        source = Better(source, arrivals.best().Less(unit * kExtra))
                     .Less(kExtraToken * speech);
      } else if (state.label == State::kPassage) {
        source = arrivals.in_passage.Less(kPassageSpeechToken * speech);
      } else if (frame.has_digit && script_.words[graph_.nodes[state.from].word]
                                        .has_spelled_digits) {
        source = source.Less(INFINITY);
      } else if (state.label == State::kFirstWildcard) {
        const double in_word = unit * kWildcardInWord - frame.speech_score;
        source = frame.starts_word
                     ? arrivals.best()
                     : Better(source, arrivals.best().Less(in_word));
        source = source.Less(time);
      } else if (state.label == State::kNextWildcard) {
        source = from_state(s - frame.starts_word).Less(time);
      } else {
        source = from_state(s - frame.starts_word)
                     .Less(time + kWildcardOverflowToken * speech);
      }
      next_scores_[s - begin] = source.score;
      if constexpr (std::is_same_v<Source, TracedScore>)
        steps_back[s - begin] = s - source.state;
    }
    scores.swap(next_scores_);
  }

  // Returns the best path through all frames, once they have been stepped.
  Source Finish() {
    Gather(recording_.size(), last_node);
    return arrivals_.back().best();
  }

  std::vector<double> scores;
  int32_t last_node;

 private:
  int32_t LastNode(int32_t t) const {
    return std::min(windows_[t].last, last_node);
  }

  // Finds the arrivals before frame `t`, for the nodes from the one before the
  // window up to `end_node`. Skipping text takes no frames, so it happens here.
  void Gather(int32_t t, int32_t end_node) {
    const int32_t first = windows_[t].first, last = LastNode(t);
    const int64_t offset = FirstState(t);
    const auto from_state = [&](int64_t s) {
      return Source::Of(scores[s - offset], s);
    };
    arrivals_.resize(last - first + 2);
    const Arrivals<Source>* previous_boundary = nullptr;
    for (int32_t node = first; node <= last; ++node) {
      const int32_t w = graph_.nodes[node].word;
      const bool is_boundary = w != Graph::kInWord;
      const int64_t begin = graph_.nodes[node].first_state;
      const int64_t end = graph_.nodes[node + 1].first_state - is_boundary;
      Arrivals<Source>& here = arrivals_[node - first + 1];
      here.top[0] = from_state(begin);
      here.top[1] = {};
      here.label = State::kPause;
      for (int64_t s = begin + 1; s < end; ++s)
        here.Offer(from_state(s), graph_.states[s].label);
      if (is_boundary) {
        here.in_passage = from_state(end);
        CrossBoundary(w, previous_boundary, &here);
        previous_boundary = &here;
      }
    }
    arrivals_.resize(end_node - first + 2);
  }

  void CrossBoundary(size_t w, const Arrivals<Source>* previous,
                     Arrivals<Source>* here) const {
    if (previous) {
      const ScriptWord& word = script_.words[w - 1];
      const double skip =
          kSkipWord +
          kSkipWordToken * std::min(word.tokens, kMostSkipWordTokens);
      const double pass =
          std::min(kPassageTextToken * word.tokens,
                   kPassageTextLetter * (word.end - word.begin));
      here->Offer(previous->best().Less(unit_ * skip), State::kPause);
      here->in_passage =
          Better(here->in_passage, previous->in_passage.Less(unit_ * pass));
    }
    const bool at_sentence =
        w == script_.words.size() || script_.words[w].starts_sentence;
    const double cost =
        unit_ * (at_sentence ? kPassageAtSentence : kPassageInSentence);
    const Source entering = here->best().Less(cost);
    here->Offer(here->in_passage.Less(cost), State::kPause);
    here->in_passage = Better(here->in_passage, entering);
  }

  const Recording& recording_;
  const Script& script_;
  const Graph& graph_;
  const std::vector<Window>& windows_;
  const double unit_;
  std::vector<double> next_scores_;
  std::vector<Arrivals<Source>> arrivals_;
};

}  // namespace

Path FindBestPath(const Recording& recording, const Script& script,
                  const Graph& graph, const std::vector<Window>& windows) {
  const int32_t frames = recording.size();
  Sweep<Score> forward(recording, script, graph, windows);
  forward.scores.assign(forward.EndState(0), kNoPath);
  forward.scores[0] = 0;
  std::vector<std::vector<double>> checkpoints;
  for (int32_t t = 0; t < frames; ++t) {
    if (t % kBlockFrames == 0) checkpoints.push_back(forward.scores);
    forward.Step(t, nullptr);
  }

  Sweep<TracedScore> again(recording, script, graph, windows);
  again.scores = std::move(forward.scores);
  auto [score, state] = again.Finish();
  Path path = {std::vector<int64_t>(frames), score};
  std::vector<int32_t> steps_back[kBlockFrames];
  for (; !checkpoints.empty(); checkpoints.pop_back()) {
    const int32_t begin = (checkpoints.size() - 1) * kBlockFrames;
    const int32_t end = std::min(begin + kBlockFrames, frames);
    // A path never moves back, so it was not past the node where the block
    // ends.
    while (graph.nodes[again.last_node].first_state > state) --again.last_node;
    again.scores = std::move(checkpoints.back());
    for (int32_t t = begin; t < end; ++t) {
      steps_back[t - begin].resize(again.EndState(t + 1) -
                                   again.FirstState(t + 1));
      again.Step(t, steps_back[t - begin].data());
    }
    for (int32_t t = end; t-- > begin;) {
      path.states[t] = state;
      state -= steps_back[t - begin][state - again.FirstState(t + 1)];
    }
  }
  return path;
}

}  // namespace tf_ctc::aligner
