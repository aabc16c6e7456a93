#include "cc/aligner/aligner.h"

#include <numeric>

namespace tf_ctc::aligner {
namespace {

Timings AlignRow(const FramesView& values, const WrittenText& text,
                 const TokenLetters& tokens, InputKind kind,
                 const cpu::ThreadPool& pool) {
  const Recording recording(values, kind, tokens, pool);
  if (recording.has_bad_values()) {
    const Timing unknown = {-1, -1, NAN};
    return {std::vector(text.words.size(), unknown),
            std::vector(text.sentences.size(), unknown),
            {}};
  }
  Script script = Script::Of(text, tokens);
  const std::vector<Window> windows = FindCorridor(recording, tokens, &script);
  const Graph graph(script, tokens);
  const Path path = FindBestPath(recording, script, graph, windows);
  return ReadTimings(recording, tokens, text, script, graph, path);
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
        timings[row] = AlignRow(rows[row], texts[row], tokens, kind, pool);
      });
  return timings;
}

}  // namespace tf_ctc::aligner
