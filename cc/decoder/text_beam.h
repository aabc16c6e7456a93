// The beam search for text, one frame at a time.
#ifndef CC_DECODER_TEXT_BEAM_H_
#define CC_DECODER_TEXT_BEAM_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "cc/core/decoding.h"
#include "cc/decoder/decoder.h"
#include "cc/decoder/frame.h"
#include "cc/decoder/gain_bounds.h"
#include "cc/decoder/guided_classes.h"
#include "cc/decoder/hash_slots.h"
#include "cc/decoder/path_log.h"
#include "cc/decoder/pattern_search.h"
#include "cc/decoder/text_graph.h"
#include "cc/labels/log_add.h"
#include "cc/labels/score_offset.h"

namespace tf_ctc::decoder {

// All the paths that spell one text and end in one token. They have the same
// future, however the text was cut into tokens, so their probabilities add up.
struct Prefix {
  // This is the `parent_hash` if the log has no token for the prefix.
  static constexpr uint64_t kNoParent = ~uint64_t{0};

  const Path& BestPath() const {
    return to_label.score > to_blank.score ? to_label : to_blank;
  }

  // The entry of the last token on one of its two paths.
  PathEntry LastToken(const Path& path) const {
    const Evidence evidence = {float(log_begun - parent_log_begun),
                               rival_odds > 0 ? std::log1p(rival_odds) : 0};
    return {path.previous,      last,    path.start, path.end,
            path.probabilities, evidence};
  }

  // Acoustic log-probabilities, relative to the frames' best classes: of the
  // paths that end in a blank, of those that end in the token, and of both.
  double blank, label, total;
  Path to_blank, to_label;  // The best path of each kind.
  uint64_t parent_hash;     // The `text_hash` of the text without the token.
  int32_t last;             // The token, or the blank if there is none yet.
  int32_t node;             // In the TextGraph.

  // The rest is for confidence alone. These are the prefix probabilities of
  // Graves (2006): that the utterance begins with this text, and with the text
  // before the token. They sum the paths that have started the token so far.
  double log_begun = 0, parent_log_begun = 0;
  // The probability, over its own, of the prefixes that it has displaced by
  // recombination although their last word was another.
  float rival_odds = 0;
};

// One stream between two frames.
struct SearchState {
  // Fills `tokens` with the prefix's best path, or the `most` last tokens of
  // it. Returns false if the log is damaged.
  bool TraceBest(const Prefix& prefix, size_t classes,
                 std::vector<TimedToken>* tokens,
                 size_t most = SIZE_MAX) const {
    const Path& path = prefix.BestPath();
    return path.start < 0 || log.Trace(prefix.LastToken(path), classes, tokens,
                                       {}, nullptr, most);
  }

  TextGraph graph;
  std::vector<Prefix> prefixes;  // Best first.
  PathLog log;
  cpu::ScoreOffset offset;
  // The sum of the frames' LogPeakProbability. Bad frames do not spoil it.
  double log_peaks = 0;
  int32_t frames = 0;
  // The reading from which the log's tokens are scored when they are replayed.
  // Only a forced commit or a pronouncing lexicon moves it on.
  Reading committed;
};

// Each frame, every prefix stays or gains a token, and the best are kept.
//
// Two prefixes that differ only further back than the scorer looks keep their
// order for good. A pruned search keeps only the better one, or their
// combinations would fill the beam on long input. If more than one result is
// wanted, the other is noted in the log as an arc of the better one's path. So
// `top_paths` has no effect on the search itself.
class TextBeam {
 public:
  // Starts on a stream. All three must outlive their use here. The beam keeps
  // its memory from one stream to the next.
  void Begin(const Decoder& decoder, const Scorer& scorer, SearchState* state);

  void Step(const Frame& frame);

 private:
  struct Candidate {
    double rank;  // The acoustic total plus the bias.
    double blank, label, total;
    // Of the paths that start the token now, these are the sum's score and the
    // best one's.
    double entered, entering;
    int32_t parent;  // The prefix that this path comes from, or kNoPlace.
    int32_t stays;   // The prefix that it was already, or kNoPlace.
    int32_t node, last;
  };

  static constexpr double kNoBar = std::numeric_limits<double>::lowest();

  // The text's key is a hash already, so it needs no further mixing.
  static uint64_t KeyOf(uint64_t text_key, int32_t last) {
    return text_key + last * uint64_t{0x9e3779b97f4a7c15};
  }

  // A repeated token is a new one only after a blank.
  static double SourceScore(const Prefix& parent, int32_t c) {
    return parent.last == c ? parent.blank : parent.total;
  }

  double Bar() const {
    return std::max(width_bar_, best_rank_ - beam_threshold_);
  }
  bool IsIdle(int32_t selected);
  void AddBlank();
  bool OnlyRepeats(int32_t selected) const;
  void AddRepeat();
  // Raises the bar, which is the rank that a new candidate has to reach.
  void Note(double rank) {
    best_rank_ = std::max(best_rank_, rank);
    if (best_ranks_.size() + 1 >= width_) return NoteInFullBeam(rank);
    best_ranks_.push_back(rank);
  }
  void NoteInFullBeam(double rank);
  void Enter(int32_t place, double score, Candidate* candidate) const;
  void EnterFromParents(const Prefix& prefix, double score, Candidate* stay);
  void OfferStays();
  void OfferToAll(int32_t c);
  void Offer(int32_t place, int32_t c, double score, int32_t child, double bar);
  void OfferLikelyClasses(int32_t selected);
  void SortCandidates();
  void Choose();
  void Keep(const Candidate& candidate);
  void StartToken(const Candidate& candidate, Prefix* kept);
  float DoubtAbout(uint16_t word);
  void Recombine(const Candidate& loser, Prefix* winner);

  // These are in text_beam_guides.cc.
  void OfferGuidedClasses();
  bool IsWorthAHotword(int32_t node, int32_t c);
  void KeepOneThatCanEnd();
  int32_t FramesToMatch(const Candidate& candidate) const;
  void OfferPatternClasses();
  void KeepThoseNearestToAMatch();

  const cpu::LogAdder& log_add_ = cpu::LogAdder::Get();
  BeamOptions options_;
  size_t width_ = 0;
  int32_t blank_ = 0;
  double token_floor_ = 0, token_odds_ = 0;  // The second is exp of the first.
  bool follows_lexicon_ = false;
  const Scorer* scorer_ = nullptr;
  SearchState* state_ = nullptr;
  bool is_guided_ = false;
  bool all_end_in_blank_ = false;
  GuidedClasses guided_;
  SymbolChoices choices_;
  GainBounds bounds_;

  // The rest lasts for one frame.
  const Frame* frame_ = nullptr;
  // First the prefixes that can stay, and then the new ones.
  std::vector<Candidate> candidates_;
  HashSlots candidate_numbers_, first_with_text_, kept_by_recombination_;
  std::vector<int32_t> next_with_text_;
  std::vector<double> best_ranks_;  // A heap of at most `width_`, worst on top.
  double best_rank_ = 0, width_bar_ = 0, beam_threshold_ = 0, most_settled_ = 0;
  std::vector<int32_t> selected_, extra_classes_;
  std::vector<const Candidate*> order_;
  std::vector<Prefix> kept_;
  std::vector<float>
      weights_;  // Each candidate's exp(rank), once it is needed.
  MatchFront front_;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_TEXT_BEAM_H_
