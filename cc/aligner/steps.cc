#include "cc/aligner/steps.h"

#include <algorithm>
#include <cstdlib>
#include <tuple>

namespace tf_ctc::aligner {
namespace {

// A break is a pause for the time of this many tokens.
constexpr double kBreakTokens = 4;

// Speech between two breaks.
struct Phrase {
  int32_t start, end, words;
};

// Between two tokens of the text, the path may have one wildcard and extra
// speech. Nothing in the frames says which is which, and the search gives the
// wildcard all that it can hold. This gives it a whole phrase instead, if one
// is short enough: one that goes on from the text or leads into it, and of
// those the one whose length suits it best.
void GiveWildcardOnePhrase(const Recording& recording, const Script& script,
                           int32_t begin, int32_t end,
                           std::vector<Step>* steps) {
  const double pause = kBreakTokens * recording.frames_per_token();
  std::vector<Phrase> phrases;
  const Step* wild = nullptr;
  bool has_extra = false;
  for (int32_t t = begin; t < end; ++t) {
    const Step& step = (*steps)[t];
    if (step.emits_word() && wild && wild->first_word != step.first_word)
      return;
    if (step.emits_word()) wild = &step;
    if (recording[t].speech == 0) continue;
    has_extra |= step.state.is_extra();
    if (phrases.empty() || t - phrases.back().end >= pause)
      phrases.push_back({t, t, 0});
    phrases.back().end = t + 1;
    phrases.back().words += recording[t].starts_word;
  }
  if (!wild || !has_extra) return;
  const ScriptWord& word = script.words[wild->first_word];
  const int32_t most = word.most_words();
  const auto misfit = [&](const Phrase& x) {
    const bool adjoins = (begin > 0 && x.start - begin < pause) ||
                         (end < recording.size() && end - x.end < pause);
    return std::tuple(x.words > most, !adjoins,
                      std::abs(x.words - word.usual_words()));
  };
  const Phrase best = *std::min_element(
      phrases.begin(), phrases.end(),
      [&](const Phrase& a, const Phrase& b) { return misfit(a) < misfit(b); });
  if (best.words > most || word.has_spelled_digits) return;
  const Step own = {
      {State::kNextWildcard, word.begin}, wild->first_word, wild->end_word};
  for (int32_t t = begin; t < end; ++t) {
    const bool is_inside = best.start <= t && t < best.end;
    Step& step = (*steps)[t] = is_inside ? own : Step::Extra();
    if (recording[t].speech == 0) step.first_word = step.end_word = 0;
    if (!step.emits_word()) step.score = recording[t].pause_score;
  }
}

}  // namespace

std::vector<Step> StepsOf(const Path& path, const Recording& recording,
                          const TokenLetters& tokens, const Script& script,
                          const Graph& graph) {
  std::vector<Step> steps(recording.size());
  const int32_t words = script.words.size();
  for (int32_t t = 0, word = 0; t < recording.size(); ++t) {
    Step& step = steps[t];
    const HeardFrame& heard = recording[t];
    const State state = step.state = graph.states[path.states[t]];
    const bool enters = t == 0 || path.states[t - 1] != path.states[t];
    step.starts_token = enters && state.is_token();
    const bool is_wild =
        state.is_wildcard() &&
        (heard.speech > 0 || (enters && state.label == State::kFirstWildcard));
    step.score = state.is_token() ? recording.Scores(t)(state.label)
                 : is_wild        ? heard.speech_score
                                  : heard.pause_score;
    if (!state.is_token() && !is_wild) continue;
    const int32_t end =
        state.from + (is_wild ? 1 : tokens[state.label].letters.size());
    while (script.words[word].end <= state.from) ++word;
    step.first_word = step.end_word = word;
    while (step.end_word < words && script.words[step.end_word].begin < end)
      ++step.end_word;
  }
  for (int32_t begin = 0, end; begin < recording.size(); begin = end + 1) {
    for (end = begin; end < recording.size() && !steps[end].state.is_token();)
      ++end;
    GiveWildcardOnePhrase(recording, script, begin, end, &steps);
  }
  return steps;
}

}  // namespace tf_ctc::aligner
