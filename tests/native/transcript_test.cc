// Compares the transcript aligner's search with brute force, and its corridor
// with a search of everything.

#include <algorithm>
#include <random>
#include <string>

#include "tests/native/transcript_fixture.h"

namespace tf_ctc::aligner {
namespace {

// Tries every way to explain the frames, straight from the rules in costs.h. It
// uses neither the graph nor any memory of earlier results.
class BruteForce {
 public:
  BruteForce(const Recording& recording, const Script& script,
             const TokenLetters& tokens)
      : recording_(recording), script_(script), tokens_(tokens) {}

  // The best score of the frames from `t` and the letters from `at`. `last` is
  // the token of the frame before, or -1.
  double Best(int t, int at, int last) const {
    double best = t == recording_.size() && at == script_.size() ? 0 : -1e30;
    const auto offer = [&](double score) { best = std::max(best, score); };
    if (t < recording_.size()) {
      offer(recording_[t].pause_score + Best(t + 1, at, -1));
      if (last >= 0) offer(recording_.Scores(t)(last) + Best(t + 1, at, last));
      for (const int c : tokens_.speech()) {
        if (c != last && Spells(c, at)) {
          offer(recording_.Scores(t)(c) +
                Best(t + 1, at + tokens_[c].letters.size(), c));
        }
      }
    }
    const size_t w = WordAt(at), words = script_.words.size();
    if (w > words) return best;
    const double unit = recording_.contrast();
    if (w < words) {
      const int count = std::min(script_.words[w].tokens, kMostSkipWordTokens);
      offer(Best(t, script_.words[w].end, -1) -
            unit * (kSkipWord + kSkipWordToken * count));
    }
    for (int end = t; end <= recording_.size(); ++end) {
      const double speech = Speech(t, end);
      if (end > t)
        offer(Best(end, at, -1) - unit * (kExtra + kExtraToken * speech));
      if (end > t && w < words && script_.words[w].wildcard_words)
        offer(Best(end, script_.words[w].end, -1) - Wildcard(w, t, end));
      double cost = PassageEnd(w) + kPassageSpeechToken * speech;
      for (size_t v = w; v <= words; ++v) {
        const int after = v < words ? script_.words[v].begin : script_.size();
        if (end > t || v > w)
          offer(Best(end, after, -1) - unit * (cost + PassageEnd(v)));
        if (v < words) {
          const ScriptWord& word = script_.words[v];
          cost += std::min(kPassageTextToken * word.tokens,
                           kPassageTextLetter * (word.end - word.begin));
        }
      }
    }
    return best;
  }

 private:
  // Returns more than the number of words if no word starts or ends there.
  size_t WordAt(int at) const {
    size_t w = 0;
    while (w < script_.words.size() && script_.words[w].begin != at) ++w;
    return w + (w == script_.words.size() && at != script_.size());
  }

  bool Spells(int c, int at) const {
    const std::u32string& letters = tokens_[c].letters;
    for (size_t i = 1; i < letters.size(); ++i)
      if (WordAt(at + i) < script_.words.size()) return false;
    return script_.letters.substr(at, letters.size()) == letters;
  }

  double Speech(int begin, int end) const {
    double sum = 0;
    for (int t = begin; t < end; ++t) sum += recording_[t].speech;
    return sum;
  }

  double PassageEnd(size_t w) const {
    return w == script_.words.size() || script_.words[w].starts_sentence
               ? kPassageAtSentence
               : kPassageInSentence;
  }

  double Wildcard(size_t w, int begin, int end) const {
    const double unit = recording_.contrast();
    double cost =
        unit * kWildcardTime * (end - begin) / recording_.frames_per_token();
    if (!recording_[begin].starts_word)
      cost += unit * kWildcardInWord - recording_[begin].speech_score;
    for (int t = begin + 1, heard = 1; t < end; ++t) {
      heard += recording_[t].starts_word;
      if (heard > script_.words[w].most_words()) return INFINITY;
      if (heard > script_.words[w].usual_words())
        cost += unit * kWildcardOverflowToken * recording_[t].speech;
    }
    return cost;
  }

  const Recording& recording_;
  const Script& script_;
  const TokenLetters& tokens_;
};

Path SearchEverything(const Recording& recording, const Script& script,
                      const Graph& graph) {
  return FindBestPath(
      recording, script, graph,
      std::vector<Window>(recording.size() + 1, {0, script.size()}));
}

void AgreesWithBruteForce() {
  const TokenLetters tokens({"", " ", "a", "A", "b", " ab", "ba"});
  const char* const words[] = {"a ", "b. ", "ab ", "Aa ", "aba, ", "7 ", "x "};
  std::mt19937 random(1);
  std::normal_distribution<float> noise(0, 3);
  for (int trial = 0; trial < 400; ++trial) {
    std::vector<float> values(random() % 6 * tokens.size());
    for (float& value : values) value = noise(random);
    std::string written;
    for (int i = random() % 4; i > 0; --i) written += words[random() % 7];
    WrittenText text;
    CHECK(text.Add(written, false).ok());
    const Recording recording(testing::RowOf(values, tokens.size()),
                              InputKind::kLogits, tokens);
    Script script = Script::Of(text, tokens);
    const double expected =
        BruteForce(recording, script, tokens).Best(0, 0, -1);
    const std::vector<Window> windows =
        FindCorridor(recording, tokens, &script);
    const Graph graph(script, tokens);
    CHECK_NEAR(FindBestPath(recording, script, graph, windows).score, expected,
               1e-6);
    testing::AlignAndCheck(values, text, tokens);
  }
}

void TheCorridorHoldsTheBestPath() {
  const std::string alphabet = " abcdefghijklmnop";
  Spellings spellings = {""};
  for (const char& letter : alphabet) spellings.emplace_back(&letter, 1);
  const TokenLetters tokens(spellings);
  std::mt19937 random(2);
  std::normal_distribution<float> noise(0, 2);
  for (int trial = 0; trial < 3; ++trial) {
    std::vector<float> values;
    std::string written;
    for (int sentence = 0; sentence < 40; ++sentence) {
      const bool is_spoken = random() % 8, is_written = random() % 8;
      for (int i = 0; i < 36; ++i) {
        const size_t letter = i % 6 == 5 ? 0 : 1 + random() % 16;
        if (is_written) written += i == 35 ? ". " : alphabet.substr(letter, 1);
        if (!is_spoken) continue;
        for (const size_t loudest : {letter + 1, size_t{0}}) {
          for (size_t c = 0; c < spellings.size(); ++c)
            values.push_back(noise(random) + 8 * (c == loudest));
        }
      }
    }
    WrittenText text;
    CHECK(text.Add(written, false).ok());
    const Recording recording(testing::RowOf(values, tokens.size()),
                              InputKind::kLogits, tokens);
    const Script script = Script::Of(text, tokens);
    const Graph graph(script, tokens);
    const auto timings_of = [&](const Path& path) {
      return ReadTimings(recording, tokens, text, script,
                         StepsOf(path, recording, tokens, script, graph), {});
    };
    const Timings expected =
        timings_of(SearchEverything(recording, script, graph));
    Script reached = script;
    const std::vector<Window> windows =
        FindCorridor(recording, tokens, &reached);
    CHECK(reached.letters == script.letters);
    const Timings found =
        timings_of(FindBestPath(recording, script, graph, windows));
    testing::AlignAndCheck(values, text, tokens);
    for (size_t i = 0; i < text.words.size(); ++i) {
      CHECK(found.words[i].start == expected.words[i].start);
      CHECK(found.words[i].end == expected.words[i].end);
    }
  }
}

}  // namespace
}  // namespace tf_ctc::aligner

int main() {
  tf_ctc::aligner::AgreesWithBruteForce();
  tf_ctc::aligner::TheCorridorHoldsTheBestPath();
}
