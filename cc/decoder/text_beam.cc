#include "cc/decoder/text_beam.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "cc/decoder/confidence.h"

namespace tf_ctc::decoder {
namespace {

// Up to this many are sorted by insertion. They come nearly in order.
constexpr size_t kFewCandidates = 48;

// Room for these further keys makes collisions rare in a small hash map.
constexpr size_t kSpareKeys = 48;

const Path& SourcePath(const Prefix& parent, int32_t c) {
  return parent.last == c ? parent.to_blank : parent.BestPath();
}

}  // namespace

void TextBeam::Begin(const Decoder& decoder, const Scorer& scorer,
                     SearchState* state) {
  options_ = decoder.options;
  width_ = WidthUnder(scorer.pattern(), options_.beam_width);
  blank_ = decoder.blank;
  token_floor_ = std::max(-options_.token_threshold, kMaskedBelow);
  token_odds_ = std::exp(token_floor_);
  follows_lexicon_ = decoder.follows_lexicon && decoder.lexicon;
  selected_.resize(scorer.tokens().size());
  scorer_ = &scorer;
  state_ = state;
  is_guided_ = scorer.guides().lexicon || !scorer.hotwords().empty();
  all_end_in_blank_ = false;
  guided_.Reset(scorer);
  bounds_.Reset(scorer);
}

void TextBeam::Step(const Frame& frame) {
  frame_ = &frame;
  state_->log_peaks += frame.LogPeakProbability();
  const bool prunes_tokens = std::isfinite(options_.token_threshold);
  int32_t selected = 0;
  if (scorer_->pattern()) {
    // The pattern selects the classes, and no frame is idle.
  } else if (frame.most_other_odds() < token_odds_) {
    selected_[selected++] = frame.best_class();
  } else if (prunes_tokens) {
    selected = frame.Select(token_floor_, selected_.data());
  }
  if (IsIdle(selected)) {
    AddBlank();
  } else if (OnlyRepeats(selected)) {
    AddRepeat();
  } else if (!state_->prefixes.empty()) {
    OfferStays();
    scorer_->pattern() ? OfferPatternClasses() : OfferLikelyClasses(selected);
    if (is_guided_ && prunes_tokens) OfferGuidedClasses();
    Choose();
  }
  ++state_->frames;
}

// Whether the frame has nothing but the blank to offer, as most do in speech.
bool TextBeam::IsIdle(int32_t selected) {
  if (selected != 1 || frame_->best_class() != blank_) return false;
  if (!is_guided_) return true;
  if (follows_lexicon_) return false;
  double leeway = scorer_->hotwords().largest_boost();
  for (const Prefix& prefix : state_->prefixes) {
    const HotwordSet::Match& match = state_->graph[prefix.node].match;
    leeway = std::max<double>(
        {leeway, match.threat, options_.token_threshold + match.potential});
  }
  // This overwrites the selection, which the caller does not need beyond the
  // blank.
  const bool is_idle =
      frame_->Select(-std::max(leeway, options_.token_threshold),
                     selected_.data()) == 1;
  selected_[0] = blank_;
  return is_idle;
}

void TextBeam::AddBlank() {
  if (std::exchange(all_end_in_blank_, true)) return;
  for (Prefix& prefix : state_->prefixes) {
    prefix.blank = prefix.total;
    prefix.label = kImpossible;
    prefix.to_blank = prefix.BestPath();
    prefix.to_label = kNoPath;
  }
}

// Whether the frame offers one token, which every path is emitting already.
bool TextBeam::OnlyRepeats(int32_t selected) const {
  if (selected != 1 || is_guided_) return false;
  return std::all_of(state_->prefixes.begin(), state_->prefixes.end(),
                     [c = frame_->best_class()](const Prefix& prefix) {
                       return prefix.last == c && prefix.blank == kImpossible;
                     });
}

void TextBeam::AddRepeat() {
  for (Prefix& prefix : state_->prefixes) {
    prefix.to_label.end = state_->frames + 1;
    prefix.to_label.probabilities += frame_->Probability(0);
  }
}

void TextBeam::NoteInFullBeam(double rank) {
  if (best_ranks_.size() < width_) {
    best_ranks_.push_back(rank);
    std::make_heap(best_ranks_.begin(), best_ranks_.end(), std::greater());
  } else if (rank > best_ranks_[0]) {
    std::pop_heap(best_ranks_.begin(), best_ranks_.end(), std::greater());
    best_ranks_.back() = rank;
    std::push_heap(best_ranks_.begin(), best_ranks_.end(), std::greater());
  }
  width_bar_ = best_ranks_[0];
}

// Adds the paths that start the candidate's token in this frame, from a prefix.
void TextBeam::Enter(int32_t place, double score, Candidate* candidate) const {
  const Prefix& parent = state_->prefixes[place];
  const double entered = SourceScore(parent, candidate->last) + score;
  candidate->label = log_add_(candidate->label, entered);
  // A second space leaves the text as it was.
  if (place != candidate->stays)
    candidate->entered = log_add_(candidate->entered, entered);
  const double path = SourcePath(parent, candidate->last).score + score;
  if (path > candidate->entering) {
    candidate->entering = path;
    candidate->parent = place;
  }
}

// Enters a prefix's candidate from each prefix that it extends by its token.
void TextBeam::EnterFromParents(const Prefix& prefix, double score,
                                Candidate* stay) {
  const std::vector<Prefix>& prefixes = state_->prefixes;
  TextGraph& graph = state_->graph;
  if (next_with_text_.empty()) {
    first_with_text_.Clear(prefixes.size() + kSpareKeys);
    for (const Prefix& parent : prefixes) {
      next_with_text_.push_back(
          std::exchange(first_with_text_[graph[parent.node].tail.text_hash],
                        next_with_text_.size()));
    }
  }
  for (int32_t parent = first_with_text_.Get(prefix.parent_hash);
       parent != kNoPlace; parent = next_with_text_[parent]) {
    const int32_t child = graph.Child(prefixes[parent].node, prefix.last);
    if (child != kRefused &&
        graph[child].identity == graph[prefix.node].identity)
      Enter(parent, score, stay);
  }
}

// A prefix stays through a blank or its token again.
void TextBeam::OfferStays() {
  const std::vector<Prefix>& prefixes = state_->prefixes;
  const int32_t count = prefixes.size();
  next_with_text_.clear();
  candidate_numbers_.Clear(2 * count + kSpareKeys);
  candidates_.clear();
  best_ranks_.clear();
  best_rank_ = width_bar_ = most_settled_ = kNoBar;
  beam_threshold_ = scorer_->pattern()
                        ? PatternThreshold(count, options_.beam_width, width_)
                        : std::max<double>(options_.beam_threshold,
                                           scorer_->hotwords().largest_boost());
  // A guide can lead through unlikely classes, and such a prefix must live on.
  const double floor =
      is_guided_ || scorer_->pattern() ? kMaskedBelow : token_floor_;
  const double blank_score = frame_->Score(blank_, floor);
  for (int32_t place = 0; place < count; ++place) {
    const Prefix& prefix = prefixes[place];
    const double score =
        prefix.last == blank_ ? kImpossible : frame_->Score(prefix.last, floor);
    const TextNode& text = state_->graph[prefix.node];
    most_settled_ = std::max(most_settled_, prefix.total + text.settled_bias);
    beam_threshold_ =
        std::max(beam_threshold_, options_.beam_threshold + text.match.threat);
    if (std::max(blank_score, score) == kImpossible) continue;
    const double bias = text.bias, blank = prefix.total + blank_score;
    Candidate& stay = candidates_.emplace_back();
    stay = {0,          blank,       prefix.label + score,
            blank,      kImpossible, kImpossible,
            kNoPlace,   place,       prefix.node,
            prefix.last};
    if (score != kImpossible) {
      candidate_numbers_[KeyOf(text.identity, prefix.last)] =
          candidates_.size() - 1;
      EnterFromParents(prefix, score, &stay);
      stay.total = log_add_(stay.blank, stay.label);
    }
    stay.rank = stay.total + bias;
    if (stay.total != kImpossible) Note(stay.rank);
  }
}

void TextBeam::Offer(int32_t place, int32_t c, double score, int32_t child,
                     double bar) {
  if (child == kRefused) return;
  const TextNode& text = state_->graph[child];
  const Prefix& prefix = state_->prefixes[place];
  const double acoustic = SourceScore(prefix, c) + score;
  const double rank = acoustic + text.bias;
  // Each contribution must reach the bar on its own, so that the bounds in
  // OfferToAll never change a result.
  if (!(rank >= bar)) return;
  candidate_numbers_.Reserve(candidates_.size() + 1);
  int32_t& number = candidate_numbers_[KeyOf(text.identity, c)];
  if (number == HashSlots::kNone) {
    number = candidates_.size();
    candidates_.emplace_back() = {rank,     kImpossible,
                                  acoustic, acoustic,
                                  acoustic, SourcePath(prefix, c).score + score,
                                  place,    kNoPlace,
                                  child,    c};
    Note(rank);
  } else if (candidates_[number].stays != kNoPlace) {
    return;  // OfferStays has added these paths.
  } else {
    Candidate& candidate = candidates_[number];
    Enter(place, score, &candidate);
    candidate.total = candidate.label;
    candidate.rank = candidate.total + state_->graph[candidate.node].bias;
    best_rank_ = std::max(best_rank_, candidate.rank);
  }
  beam_threshold_ =
      std::max(beam_threshold_, options_.beam_threshold + text.match.threat);
}

void TextBeam::OfferToAll(int32_t c) {
  const double score = frame_->Score(c, token_floor_);
  if (score == kImpossible) return;
  TextGraph& graph = state_->graph;
  // A text that a lexicon lets end is worth having even below the bar; see
  // KeepOneThatCanEnd.
  const bool has_bar = !follows_lexicon_;
  const double most = bounds_.OfAnyToken(c);
  const bool adds_only_letters = bounds_.AddsOnlyLetters(c);
  const bool ends_word = scorer_->tokens()[c].starts_with_space;
  for (size_t place = 0; place < state_->prefixes.size(); ++place) {
    const Prefix& prefix = state_->prefixes[place];
    const double bar = has_bar ? Bar() : kNoBar;
    const double acoustic = SourceScore(prefix, c) + score;
    const TextNode& text = graph[prefix.node];
    if (!(acoustic + text.settled_bias + most >= bar)) continue;
    if (adds_only_letters) {
      // Ending a word only lowers the settled bias, unless marks follow it.
      if (ends_word && text.tail.mark_count == 0 &&
          acoustic + text.settled_bias + bounds_.OfLetters(text, c) < bar)
        continue;
      const int32_t base =
          ends_word ? graph.BaseFor(prefix.node, c) : prefix.node;
      if (base == kRefused ||
          acoustic + graph[base].bias + bounds_.OfLetters(graph[base], c) < bar)
        continue;
    }
    Offer(place, c, score, graph.Child(prefix.node, c), bar);
  }
}

void TextBeam::OfferLikelyClasses(int32_t selected) {
  // The best class goes first, since it raises the bar for the others.
  const int32_t best = frame_->best_class();
  if (best != blank_) OfferToAll(best);
  if (selected == 1) return;
  int64_t enough = selected_.size();
  if (!std::isfinite(options_.token_threshold)) {
    // Without a bias, a prefix's extensions by its best classes fill the beam
    // on their own. One more class makes up for the one that repeats its token.
    if (!scorer_->active()) enough = width_ + 1;
    const double floor =
        scorer_->active() ? kMaskedBelow : Bar() - most_settled_ - 1e-9;
    selected =
        frame_->Select(std::clamp(floor, kMaskedBelow, 0.0), selected_.data());
  }
  int32_t* const begin = selected_.data();
  int32_t* end = std::remove_if(begin, begin + selected, [&](int32_t c) {
    return c == blank_ || c == best ||
           most_settled_ + frame_->Score(c) + bounds_.OfAnyToken(c) < Bar();
  });
  end = frame_->KeepBest(begin, end, enough);
  for (const int32_t* c = begin; c != end; ++c) OfferToAll(*c);
}

// Minus the log of the candidates' share that has this among its last words.
float TextBeam::DoubtAbout(uint16_t word) {
  if (candidates_.size() == 1) return 0;
  if (weights_.empty()) {
    for (const Candidate& candidate : candidates_)
      weights_.push_back(std::exp(float(candidate.rank - best_rank_)));
  }
  float with = 0, without = 0;
  for (size_t i = 0; i < candidates_.size(); ++i) {
    const TextTail& tail = state_->graph[candidates_[i].node].tail;
    (tail.HasRecentWord(word) ? with : without) += weights_[i];
  }
  return DoubtOf(with, without);
}

// A word's doubt is measured as the next word begins. By then the texts that
// lack the space between the two have shown it.
void TextBeam::StartToken(const Candidate& candidate, Prefix* kept) {
  const Prefix& parent = state_->prefixes[candidate.parent];
  const Path& before = SourcePath(parent, candidate.last);
  int32_t previous = kNoEntry;
  if (before.start >= 0) {
    PathEntry entry = parent.LastToken(before);
    const TextTail& tail = state_->graph[parent.node].tail;
    if (tail.word_count != state_->graph[candidate.node].tail.word_count)
      entry.evidence.doubt += DoubtAbout(tail.recent_words[0]);
    previous = state_->log.Add(entry);
  }
  kept->parent_log_begun = parent.log_begun;
  kept->to_label = {candidate.entering, previous, state_->frames,
                    state_->frames + 1,
                    frame_->Probability(frame_->Score(candidate.last))};
}

// Appends the candidate to `kept_`, with its best paths.
void TextBeam::Keep(const Candidate& candidate) {
  const bool is_new = candidate.stays == kNoPlace;
  const Prefix& old =
      state_->prefixes[is_new ? candidate.parent : candidate.stays];
  // Changing a copy is much faster than zeroing a prefix and filling it in.
  Prefix& kept = kept_.emplace_back(old);
  kept.blank = candidate.blank;
  kept.label = candidate.label;
  kept.total = candidate.total;
  kept.last = candidate.last;
  kept.node = candidate.node;
  if (is_new) {
    kept.parent_hash = state_->graph[old.node].tail.text_hash;
    kept.to_blank = kNoPath;
    kept.log_begun = candidate.entered + state_->log_peaks;
    kept.rival_odds = 0;
    return StartToken(candidate, &kept);
  }
  if (candidate.entered != kImpossible) {
    kept.log_begun =
        log_add_(old.log_begun, candidate.entered + state_->log_peaks);
    // The rivals' new paths are counted as they are displaced in turn.
    if (old.rival_odds > 0)
      kept.rival_odds *=
          -std::expm1(float(candidate.entered - candidate.total));
  }
  if (candidate.blank == kImpossible) {
    kept.to_blank = kNoPath;
  } else {
    const Path& best = old.BestPath();
    kept.to_blank = best;
    kept.to_blank.score = best.score + frame_->Score(blank_);
  }
  if (candidate.label == kImpossible) {
    kept.to_label = kNoPath;
    return;
  }
  const double score = frame_->Score(old.last);
  if (candidate.entering > old.to_label.score + score)
    return StartToken(candidate, &kept);
  kept.to_label.score = old.to_label.score + score;
  kept.to_label.end = state_->frames + 1;
  kept.to_label.probabilities =
      old.to_label.probabilities + frame_->Probability(score);
}

void TextBeam::Recombine(const Candidate& loser, Prefix* winner) {
  const TextGraph& graph = state_->graph;
  const TextNode &won = graph[winner->node], &lost = graph[loser.node];
  if (won.tail.recent_words[0] != lost.tail.recent_words[0])
    winner->rival_odds +=
        std::exp(float(loser.rank - winner->total - won.bias));
  if (options_.top_paths == 1) return;
  Keep(loser);
  const double acoustic = loser.total - winner->total;
  const LatticeArc arc = {
      kept_.back().BestPath().previous,
      static_cast<float>(acoustic + lost.bias - won.bias),
      static_cast<float>(acoustic),
      static_cast<float>(graph.ReadingsOf(loser.node)->log_prob -
                         graph.ReadingsOf(winner->node)->log_prob)};
  kept_.pop_back();
  for (Path* path : {&winner->to_blank, &winner->to_label}) {
    if (path->start >= 0)
      path->previous = state_->log.AddArc(path->previous, arc);
  }
}

// Lists those that reach the bar, best first and otherwise in their own order.
void TextBeam::SortCandidates() {
  const double bar = Bar();
  order_.clear();
  for (const Candidate& candidate : candidates_) {
    if (candidate.rank >= bar) order_.push_back(&candidate);
  }
  if (order_.size() > kFewCandidates) {
    std::sort(order_.begin(), order_.end(), [](const auto* a, const auto* b) {
      return a->rank != b->rank ? a->rank > b->rank : a < b;
    });
    return;
  }
  for (size_t i = 1; i < order_.size(); ++i) {
    const Candidate* const candidate = order_[i];
    size_t place = i;
    for (; place > 0 && order_[place - 1]->rank < candidate->rank; --place)
      order_[place] = order_[place - 1];
    order_[place] = candidate;
  }
}

void TextBeam::Choose() {
  TextGraph& graph = state_->graph;
  SortCandidates();
  const bool recombines = std::isfinite(options_.beam_threshold) ||
                          (scorer_->active() && order_.size() >= width_);
  weights_.clear();
  kept_.clear();
  kept_.reserve(order_.size());  // Recombine holds a pointer while it adds one.
  kept_by_recombination_.Clear(order_.size() + kSpareKeys);
  bool any_can_end = false;
  for (size_t i = 0; i < order_.size() && kept_.size() < width_; ++i) {
    const Candidate& candidate = *order_[i];
    if (scorer_->pattern() &&
        best_rank_ - candidate.rank >
            PatternThreshold(kept_.size(), options_.beam_width, width_))
      break;
    const TextNode& text = graph[candidate.node];
    const uint64_t key = graph.RecombinationKey(candidate.node) +
                         (scorer_->pattern() ? FramesToMatch(candidate) : 0);
    int32_t& winner = kept_by_recombination_[KeyOf(key, candidate.last)];
    if (!recombines || winner == HashSlots::kNone) {
      winner = kept_.size();
      any_can_end |= text.can_end;
      Keep(candidate);
    } else {
      Recombine(candidate, &kept_[winner]);
    }
  }
  if (!any_can_end && scorer_->guides().lexicon) KeepOneThatCanEnd();
  if (scorer_->pattern()) KeepThoseNearestToAMatch();
  state_->prefixes.swap(kept_);
  all_end_in_blank_ = false;

  if (graph.NeedsCompacting(state_->prefixes.size())) {
    std::vector<int32_t*> nodes;
    for (Prefix& prefix : state_->prefixes) nodes.push_back(&prefix.node);
    graph.Compact(nodes);
  }
  if (state_->log.NeedsCompacting())
    state_->log.Compact(LinksOf(&state_->prefixes));
}

}  // namespace tf_ctc::decoder
