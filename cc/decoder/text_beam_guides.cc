// The parts of the beam search that follow a lexicon, hotwords or a pattern
// through classes that it would otherwise prune.

#include <algorithm>

#include "cc/decoder/text_beam.h"

namespace tf_ctc::decoder {
namespace {

// While a phrase with a negative boost is being matched, this many further
// classes are tried, so that the beam has something else to fall back on.
constexpr int64_t kEscapeClasses = 8;

}  // namespace

// Tries classes below the token threshold, where a guide may make up for that.
void TextBeam::OfferGuidedClasses() {
  TextGraph& graph = state_->graph;
  const HotwordSet& hotwords = scorer_->hotwords();
  int32_t *escapes = selected_.data(), *escapes_end = escapes;
  const auto is_better = [](const Candidate& a, const Candidate& b) {
    return a.rank > b.rank;
  };
  const int32_t leader =
      candidates_.empty()
          ? state_->prefixes[0].node
          : std::min_element(candidates_.begin(), candidates_.end(), is_better)
                ->node;
  if (const double threat = graph[leader].match.threat; threat > 0) {
    escapes_end += frame_->Select(token_floor_ - threat, escapes);
    escapes_end = std::remove_if(escapes, escapes_end, [&](int32_t c) {
      return c == blank_ || frame_->Score(c) >= token_floor_;
    });
    escapes_end = frame_->KeepBest(escapes, escapes_end, kEscapeClasses);
  }
  guided_.BeginFrame(*frame_, token_floor_);
  for (size_t place = 0; place < state_->prefixes.size(); ++place) {
    const Prefix& prefix = state_->prefixes[place];
    const double floor = std::max(
        Bar() - (prefix.total + graph[prefix.node].bias), kMaskedBelow);
    extra_classes_.assign(escapes, escapes_end);
    // The best prefix tries to finish its entry at any cost, in case the input
    // ends here; see KeepOneThatCanEnd.
    const bool must_finish =
        follows_lexicon_ && place == 0 && !graph[prefix.node].can_end;
    if (must_finish || (follows_lexicon_ && floor < token_floor_))
      guided_.AppendForLexicon(graph, prefix.node,
                               must_finish ? kMaskedBelow : floor,
                               &extra_classes_);
    const size_t unconditional = extra_classes_.size();
    const double hot_floor =
        std::max(floor, token_floor_) - hotwords.largest_boost();
    if (hot_floor < token_floor_ && !scorer_->pronounces()) {
      guided_.AppendForHotwords(graph, prefix.node, hot_floor, &extra_classes_);
    }
    for (size_t i = 0; i < extra_classes_.size(); ++i) {
      const int32_t c = extra_classes_[i];
      if (c == blank_ ||
          std::count(&extra_classes_[0], &extra_classes_[i], c) ||
          (scorer_->pattern() && choices_.Has(c)))
        continue;
      if (i < unconditional || IsWorthAHotword(prefix.node, c)) {
        Offer(place, c, frame_->Score(c), graph.Child(prefix.node, c),
              must_finish ? kNoBar : Bar());
      }
    }
  }
}

// A class may cost as much as a phrase's whole boost, or as the token threshold
// plus the part of the boost that the phrase has earned so far.
bool TextBeam::IsWorthAHotword(int32_t node, int32_t c) {
  TextGraph& graph = state_->graph;
  const HotwordSet::Match match = graph[node].match;
  const double cost = -frame_->Score(c);
  const std::vector<Letter>& letters = scorer_->tokens()[c].letters;
  const bool can_only_begin =
      match.potential == 0 && letters.size() == 1 && JoinsNext(letters[0].kind);
  if (can_only_begin && cost > scorer_->hotwords().largest_boost())
    return false;
  const int32_t child = graph.Child(node, c);
  if (child == kRefused) return false;
  const HotwordSet::Match& next = graph[child].match;
  const double gain = next.earned + next.boost - match.boost;
  return cost <= next.potential ||
         (gain > match.earned && cost <= options_.token_threshold + gain);
}

// One prefix more than the width keeps a result that has only whole entries of
// the lexicon.
void TextBeam::KeepOneThatCanEnd() {
  const Candidate* best = nullptr;
  for (const Candidate& candidate : candidates_) {
    if (state_->graph[candidate.node].can_end &&
        candidate.rank > (best ? best->rank : kImpossible))
      best = &candidate;
  }
  if (best) Keep(*best);
}

// Under a pattern, a prefix that stays always has paths that end in a blank.
int32_t TextBeam::FramesToMatch(const Candidate& candidate) const {
  return scorer_->pattern()->FramesToEnd(
      state_->graph[candidate.node].tail.pattern_position,
      candidate.stays == kNoPlace ? candidate.last : Pattern::kNoClass);
}

// A candidate has to reach the bar, or else the MatchFront.
void TextBeam::OfferPatternClasses() {
  const Pattern& pattern = *scorer_->pattern();
  TextGraph& graph = state_->graph;
  choices_.BeginFrame(pattern, *frame_, blank_, token_floor_);
  front_.Clear();
  for (const Candidate& stay : candidates_)
    front_.Add({FramesToMatch(stay), stay.rank});
  for (size_t place = 0; place < state_->prefixes.size(); ++place) {
    const Prefix& prefix = state_->prefixes[place];
    const int32_t position = graph[prefix.node].tail.pattern_position;
    const double settled_bias = graph[prefix.node].settled_bias;
    for (const auto [symbol, to] : pattern.transitions().From(position)) {
      const bool writes_nothing =
          to == position && !pattern.symbols()[symbol].has_letters;
      for (const auto [c, score] : choices_.Of(symbol)) {
        if (writes_nothing && score < token_floor_) break;
        const int32_t frames = pattern.FramesToEnd(to, c);
        const double acoustic = SourceScore(prefix, c) + score;
        const double bar = std::min(Bar(), front_.BarFor(frames));
        if (!(acoustic + settled_bias + bounds_.OfAnyToken(c) >= bar)) continue;
        const int32_t child = graph.Child(prefix.node, c);
        if (child == kRefused) continue;
        Offer(place, c, score, child, bar);
        front_.Add({frames, acoustic + graph[child].bias});
      }
    }
  }
}

// The search cannot tell when the frames will end, so these come on top of the
// width.
void TextBeam::KeepThoseNearestToAMatch() {
  front_.Clear();
  for (const Candidate& candidate : candidates_)
    front_.Add({FramesToMatch(candidate), candidate.rank,
                int32_t(&candidate - candidates_.data())});
  size_t room = MatchFront::kMostKept;
  for (const MatchFront::Member& member : front_.members()) {
    const Candidate& candidate = candidates_[member.number];
    const uint64_t identity = state_->graph[candidate.node].identity;
    const auto is_same = [&](const Prefix& prefix) {
      return prefix.last == candidate.last &&
             state_->graph[prefix.node].identity == identity;
    };
    // The last place is for the one that is nearest of all.
    if ((room == 1 && &member != &front_.members().back()) ||
        std::any_of(kept_.begin(), kept_.end(), is_same))
      continue;
    Keep(candidate);
    --room;
  }
}

}  // namespace tf_ctc::decoder
