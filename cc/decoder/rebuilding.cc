#include "cc/decoder/rebuilding.h"

#include <algorithm>
#include <cmath>

#include "cc/decoder/streams.h"

namespace tf_ctc::decoder {
namespace {

Status Replay(const Scorer& scorer, const SearchState& state, Prefix* prefix,
              TextState* text) {
  std::vector<TimedToken> tokens;
  if (!state.TraceBest(*prefix, scorer.tokens().size(), &tokens))
    return DamagedStream();
  *text = scorer.Continue(state.committed);
  prefix->parent_hash = Prefix::kNoParent;
  for (const TimedToken& token : tokens) {
    prefix->parent_hash = text->tail.text_hash;
    scorer.Extend(token.label, text);
  }
  return {};
}

}  // namespace

Status ToPrefix(const StoredPrefix& stored, size_t classes, Prefix* prefix) {
  const auto is_live = [](double score, const Path& path) {
    return score < 1e100 && path.score < 1e100 &&
           (score == kImpossible) == (path.score == kImpossible);
  };
  if (!(std::abs(stored.total) < 1e100 &&
        is_live(stored.blank, stored.to_blank) &&
        is_live(stored.label, stored.to_label) &&
        std::max(stored.blank, stored.label) > -1e100 &&
        size_t(stored.last) < classes))
    return DamagedStream();
  *prefix = {stored.blank,     stored.label,
             stored.total,     stored.to_blank,
             stored.to_label,  Prefix::kNoParent,
             stored.last,      HashSlots::kNone,
             stored.log_begun, stored.parent_log_begun,
             stored.rival_odds};
  return {};
}

Status RebuildTexts(const StoredStream& stream, const Scorer& scorer,
                    SearchState* state, std::vector<Prefix>* prefixes,
                    std::vector<TextState>* texts) {
  // The log may start in the middle of the pattern, so the tokens are read
  // without it, and each text gets its stored position.
  Guides guides = scorer.guides();
  guides.pattern = nullptr;
  const Scorer unpatterned(guides);
  Reading& start = state->committed;
  start.context = stream.start;
  if (prefixes->empty()) return {};

  // The tokens of committed words are gone. What those words earned is the part
  // of the best text's totals that its remaining tokens do not account for.
  TextState text;
  CTC_RETURN_IF_ERROR(Replay(unpatterned, *state, &prefixes->front(), &text));
  const StoredText& best = stream.prefixes[0].text;
  const bool has_committed =
      !text.readings.empty() && best.words > text.readings[0].words;
  if (has_committed) {
    const Reading& rest = text.readings[0];
    start.log_prob = best.log_prob - rest.log_prob;
    if (stream.has_terms) start.sums.modelled = best.terms - rest.sums.modelled;
    start.boost = best.boost - rest.boost;
    start.words = best.words - rest.words;
    start.unknown_words =
        best.unknown_words - std::min(best.unknown_words, rest.unknown_words);
    start.boundary = Boundary::kSentence;
  }
  for (size_t i = 0; i < prefixes->size(); ++i) {
    const StoredText& stored = stream.prefixes[i].text;
    CTC_RETURN_IF_ERROR(Replay(unpatterned, *state, &(*prefixes)[i], &text));
    text.tail.pattern_position = stored.pattern_position;
    if (has_committed && stream.has_terms && text.readings.size() == 1) {
      text.readings[0].context = stored.context;
      text.readings[0].spent_context = 0;
    }
    texts->push_back(text);
  }
  return {};
}

}  // namespace tf_ctc::decoder
