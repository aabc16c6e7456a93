#include "cc/spotter/spotter.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cc/spotter/constants.h"
#include "cc/spotter/hit_list.h"
#include "cc/spotter/phrase_graph.h"
#include "cc/spotter/sparse_frames.h"

namespace tf_ctc::spotter {
namespace {

constexpr int32_t kNoClass = -1;

// The paths that have spelled a node's letters, and nothing since.
struct Paths {
  uint32_t node;
  // The probabilities of those that are still emitting the last token, of those
  // that have had only blanks since, and of those that have had a pause.
  float emitting, joined, parted;
  // These are of the likeliest paths, whose probability is `best`.
  int32_t last, start;
  float best;
};

class Search {
 public:
  Search(const PhraseGraph& graph, const TokenForms& tokens,
         const SparseFrames& row, float min_confidence)
      : graph_(graph),
        tokens_(tokens),
        row_(row),
        places_(graph.nodes.size(), -1),
        hits_(graph.phrase_count, min_confidence) {
    for (std::vector<float>* by_class : {&before_, &now_, &after_})
      by_class->resize(tokens.size());
  }

  std::vector<Hit> Run(const cpu::ThreadPool& pool) {
    Spread(0, true, &now_);
    for (size_t i = 0; i + 1 < row_.frames.size(); ++i) {
      pool.ThrowIfStopped();
      Spread(i + 1, true, &after_);
      Step(row_.frames[i], row_.frames[i + 1]);
      if (i > 0) Spread(i - 1, false, &before_);
      before_.swap(now_);
      now_.swap(after_);
    }
    return hits_.Finish();
  }

 private:
  using Frame = SparseFrames::Frame;

  // Writes a frame's probabilities into a dense array, or takes them out again.
  void Spread(size_t i, bool writes, std::vector<float>* by_class) const {
    if (i + 1 == row_.frames.size()) return;
    for (uint32_t k = row_.frames[i].first; k < row_.frames[i + 1].first; ++k)
      (*by_class)[row_.likely[k].c] = writes * row_.likely[k].probability;
  }

  void Step(const Frame& frame, const Frame& next) {
    // Any letter may be the one that the model has misheard.
    const float least_token = frame.starts_token ? wrong_letter_ : 0;
    next_.clear();
    for (const Paths& paths : active_) Stay(paths, frame.blank, frame.pause);
    if (frame.first != next.first || least_token > 0) {
      Start(frame.time, least_token);
      for (const Paths& paths : active_) Extend(paths, least_token);
    }
    word_starts_ =
        std::min(word_starts_ * frame.blank + frame.starts_word_after, 1.f);
    for (const Paths& paths : next_) {
      places_[paths.node] = -1;
      if (paths.emitting > 0 && !graph_.nodes[paths.node].phrases.empty())
        End(paths, frame.time + 1, next.word_ends);
    }
    active_.swap(next_);
  }

  float Probability(const PhraseGraph::Arc& arc, float least_token) const {
    return std::max(now_[arc.c], arc.is_one_letter ? least_token : 0);
  }

  void Stay(const Paths& paths, float blank, float pause) {
    const PhraseGraph::Node& node = graph_.nodes[paths.node];
    const bool has_space =
        paths.emitting > 0 && tokens_[paths.last].has_trailing_space;
    const float joined = paths.joined + !has_space * paths.emitting;
    const float parted = paths.parted + has_space * paths.emitting;
    Paths next = paths;
    next.emitting = paths.emitting * now_[paths.last];
    next.joined = joined * blank;
    next.parted = parted * blank + (joined + parted) * pause;
    // Only the last token of a phrase matters to it.
    const float waiting =
        node.first_arc == node.end_arc ? 0 : next.joined + next.parted;
    next.best = next.emitting + next.joined + next.parted;
    if (next.emitting + waiting < node.least) return;
    places_[paths.node] = next_.size();
    next_.push_back(next);
  }

  void Start(int32_t time, float least_token) {
    const PhraseGraph::Node& root = graph_.nodes[PhraseGraph::kRoot];
    for (uint32_t i = root.first_arc; i < root.end_arc; ++i) {
      const PhraseGraph::Arc& arc = graph_.arcs[i];
      const float token = Probability(arc, least_token);
      if (token < arc.least) continue;
      // If the frame before had the same class, the token only goes on.
      const float is_new = 1 - before_[arc.c];
      const float parted = std::min(word_starts_, is_new);
      Enter(
          arc,
          token * (parted * arc.if_parted + (is_new - parted) * arc.if_joined),
          time);
    }
  }

  void Extend(const Paths& paths, float least_token) {
    const PhraseGraph::Node& node = graph_.nodes[paths.node];
    const bool has_space = tokens_[paths.last].has_trailing_space;
    for (uint32_t i = node.first_arc; i < node.end_arc; ++i) {
      const PhraseGraph::Arc& arc = graph_.arcs[i];
      // A repeated token is a new one only after a blank.
      const float emitting = arc.c == paths.last ? 0 : paths.emitting;
      const float before =
          paths.joined * arc.if_joined + paths.parted * arc.if_parted +
          emitting * (has_space ? arc.if_parted : arc.if_joined);
      Enter(arc, before * Probability(arc, least_token), paths.start);
    }
  }

  void Enter(const PhraseGraph::Arc& arc, float probability, int32_t start) {
    if (!(probability >= arc.least)) return;
    int32_t& place = places_[arc.to];
    if (place < 0) {
      place = next_.size();
      next_.push_back({arc.to, probability, 0, 0, arc.c, start, probability});
      return;
    }
    Paths& paths = next_[place];
    if (probability > paths.emitting) paths.last = arc.c;
    paths.emitting += probability;
    if (probability > paths.best) {
      paths.best = probability;
      paths.start = start;
    }
  }

  void End(const Paths& paths, int32_t end, float word_ends) {
    const PhraseGraph::Node& node = graph_.nodes[paths.node];
    const TokenForms::Token& token = tokens_[paths.last];
    const float goes_on = after_[paths.last];
    float ends = 1 - goes_on;
    if (node.needs_word_end && !token.has_trailing_space) {
      ends = std::min(word_ends - token.ends_word_before * goes_on, ends);
    }
    if (!(paths.emitting * ends >= node.least)) return;
    for (const int32_t phrase : node.phrases)
      hits_.Add(phrase,
                {paths.start, end, paths.emitting * ends, node.letters});
  }

  const float wrong_letter_ = std::exp(-kWrongLetterCost);
  const PhraseGraph& graph_;
  const TokenForms& tokens_;
  const SparseFrames& row_;
  // By class, the probabilities in the last frame, this one and the next.
  std::vector<float> before_, now_, after_;
  float word_starts_ = 1;  // The probability that a word can start here.
  std::vector<Paths> active_, next_;
  std::vector<int32_t> places_;  // By node, its place in `next_`, or -1.
  HitList hits_;
};

}  // namespace

std::vector<std::vector<Hit>> FindPhrases(
    const std::vector<FramesView>& rows,
    const std::vector<std::string_view>& phrases, float min_confidence,
    const TokenForms& tokens, InputKind kind, const cpu::ThreadPool& pool) {
  const PhraseGraph graph(phrases, tokens);
  std::vector<double> cycles;
  for (const FramesView& row : rows)
    cycles.push_back(row.frames * (150.0 + row.classes + 2 * phrases.size()));
  const std::vector<int32_t> order = cpu::CostliestFirst(cycles);
  std::vector<std::vector<Hit>> hits(rows.size());
  cpu::ParallelFor(
      pool,
      cpu::WorkersFor(pool, std::accumulate(cycles.begin(), cycles.end(), 0.0)),
      order.size(), [&](int64_t turn, int) {
        const SparseFrames row(rows[order[turn]], kind, tokens, pool);
        hits[order[turn]] =
            Search(graph, tokens, row, min_confidence).Run(pool);
      });
  return hits;
}

}  // namespace tf_ctc::spotter
