#include "cc/aligner/aligner.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "cc/aligner/evidence.h"

namespace tf_ctc::aligner {
namespace {

// An aside is clearly spoken if its words have this mean confidence.
constexpr float kClearlySpoken = 0.5;

// The asides with extra speech between the spoken words on either side.
Asides AsidesBesideExtras(const WrittenText& text, const Timings& timings) {
  Asides found, waiting;
  auto extra = timings.extras.begin();
  for (size_t i = 0; i <= text.words.size(); ++i) {
    const bool is_end = i == text.words.size();
    if (!is_end && text.words[i].aside) {
      waiting.insert(text.words[i].aside);
    } else if (is_end || timings.words[i].spoken()) {
      for (; extra != timings.extras.end() &&
             (is_end || extra->start < timings.words[i].start);
           ++extra)
        found.merge(waiting);
      waiting.clear();
    }
  }
  return found;
}

// Numbers match any speech, so an aside of them must leave none of it over.
Asides ClearlySpoken(const WrittenText& text, const Asides& tried,
                     const Timings& timings) {
  struct Evidence {
    float confidence = 0;
    int words = 0;
    bool has_placed_number = false;
  };
  std::map<uint32_t, Evidence> evidence;
  for (size_t i = 0; i < text.words.size(); ++i) {
    if (!tried.count(text.words[i].aside)) continue;
    const Chunk word(text.words[i].spoken);
    if (word.core_begin == word.core_end) continue;
    Evidence& sum = evidence[text.words[i].aside];
    if (std::any_of(word.letters.begin(), word.letters.end(),
                    [](const Letter& x) { return IsNumeral(x.code); })) {
      sum.has_placed_number |= timings.words[i].spoken();
    } else {
      sum.confidence += timings.words[i].confidence;
      ++sum.words;
    }
  }
  const Asides beside_extras = AsidesBesideExtras(text, timings);
  Asides clear;
  for (const auto& [aside, sum] : evidence) {
    if (sum.words ? sum.confidence >= kClearlySpoken * sum.words
                  : sum.has_placed_number && !beside_extras.count(aside))
      clear.insert(aside);
  }
  return clear;
}

// Turns the frames of each sentence without enough evidence into extra speech,
// and returns the fits of the others.
std::vector<SentenceFit> KeepSpoken(const Recording& recording,
                                    const TokenLetters& tokens,
                                    const Script& script,
                                    std::vector<Step>* steps) {
  const std::vector<SentenceFit> fits =
      MeasureFits(recording, tokens, script, *steps);
  const std::vector<bool> is_spoken =
      FindSpoken(fits, recording, tokens, script);
  std::vector<SentenceFit> kept;
  for (size_t i = 0; i < fits.size(); ++i) {
    if (is_spoken[i]) {
      kept.push_back(fits[i]);
    } else {
      std::fill(steps->begin() + fits[i].start, steps->begin() + fits[i].end,
                Step::Extra());
    }
  }
  return kept;
}

Timings AlignRow(const FramesView& values, const WrittenText& text,
                 const TokenLetters& tokens, InputKind kind,
                 const cpu::ThreadPool& pool) {
  const Recording recording(values, kind, tokens, pool);
  if (recording.has_bad_values()) {
    const Timing unknown = {-1, -1, NAN};
    return {std::vector(text.words.size(), unknown),
            std::vector(text.sentences.size(), unknown),
            {},
            {}};
  }
  const auto align = [&](const Asides& spoken) {
    Script script = Script::Of(text, tokens, spoken);
    const std::vector<Window> windows =
        FindCorridor(recording, tokens, &script);
    const Graph graph(script, tokens);
    const Path path = FindBestPath(recording, script, graph, windows);
    std::vector<Step> steps = StepsOf(path, recording, tokens, script, graph);
    const std::vector<SentenceFit> fits =
        KeepSpoken(recording, tokens, script, &steps);
    return ReadTimings(recording, tokens, text, script, steps, fits);
  };
  // Asides are left out unless they explain some speech, so they move no word.
  const Timings without = align({});
  const Asides tried = AsidesBesideExtras(text, without);
  if (tried.empty()) return without;
  const Timings with_all = align(tried);
  const Asides clear = ClearlySpoken(text, tried, with_all);
  return clear.empty() ? without : clear == tried ? with_all : align(clear);
}

}  // namespace

std::vector<Timings> AlignTexts(const std::vector<FramesView>& rows,
                                const std::vector<WrittenText>& texts,
                                const TokenLetters& tokens, InputKind kind,
                                const cpu::ThreadPool& pool) {
  std::vector<double> cycles;
  for (const FramesView& row : rows)
    cycles.push_back(row.frames * (4000.0 + row.classes));
  const std::vector<int32_t> order = cpu::CostliestFirst(cycles);
  std::vector<Timings> timings(rows.size());
  cpu::ParallelFor(
      pool,
      cpu::WorkersFor(pool, std::accumulate(cycles.begin(), cycles.end(), 0.0)),
      order.size(), [&](int64_t turn, int) {
        const int32_t row = order[turn];
        timings[row] =
            AlignRow(rows[row], texts[row], tokens.For(texts[row]), kind, pool);
      });
  return timings;
}

}  // namespace tf_ctc::aligner
