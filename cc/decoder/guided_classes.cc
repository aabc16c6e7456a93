#include "cc/decoder/guided_classes.h"

#include <algorithm>

namespace tf_ctc::decoder {
namespace {

// A list as short as an alphabet is tried whole. Of a longer one, the best few
// are.
constexpr size_t kShortList = 40;
constexpr int64_t kBestOfLongList = 8;
constexpr size_t kMostLists = 1 << 14;

}  // namespace

void GuidedClasses::Reset(const Scorer& scorer) {
  scorer_ = &scorer;
  const uint64_t fingerprint =
      Mix(scorer.fingerprint(), scorer.hotwords().fingerprint());
  if (std::exchange(fingerprint_, fingerprint) != fingerprint) lists_.clear();
}

void GuidedClasses::BeginFrame(const Frame& frame, double ceiling) {
  frame_ = &frame;
  ceiling_ = ceiling;
  ++frame_number_;
  if (lists_.size() > kMostLists) lists_.clear();
}

void GuidedClasses::Fill(Guide guide, uint32_t guide_node,
                         std::vector<int32_t>* classes) const {
  const TokenTexts& tokens = scorer_->tokens();
  if (guide == Guide::kHotwords) {
    tokens.as_matched().AppendMatches(
        kRootNode, scorer_->hotwords().automaton().trie(), guide_node, classes);
    return;
  }
  const Lexicon& lexicon = *scorer_->guides().lexicon;
  if (!lexicon.is_pronouncing()) {
    const uint32_t start =
        guide == Guide::kLexicon
            ? kRootNode
            : tokens.as_written().trie().Child(kRootNode, ' ');
    tokens.as_written().AppendMatches(start, lexicon.trie(), guide_node,
                                      classes);
    return;
  }
  for (size_t c = 0; c < tokens.size(); ++c) {
    if (guide == Guide::kLexicon ? lexicon.WalkClass(guide_node, c) != kAbsent
                                 : tokens.spellings()[c] == " ") {
      classes->push_back(c);
    }
  }
}

void GuidedClasses::Append(Guide guide, uint32_t guide_node, double floor,
                           std::vector<int32_t>* classes) {
  if (guide_node == kAbsent) return;
  const auto [entry, is_new] =
      lists_.try_emplace(uint64_t(guide) << 32 | guide_node);
  List& list = entry->second;
  if (is_new) Fill(guide, guide_node, &list.all);
  if (list.frame != frame_number_ || floor < list.floor) {
    list.frame = frame_number_;
    list.floor = floor;
    list.best.clear();
    for (const int32_t c : list.all) {
      const double score = frame_->Score(c);
      if (score >= floor && score < ceiling_) list.best.push_back(c);
    }
    if (list.all.size() > kShortList) {
      int32_t* const begin = list.best.data();
      list.best.resize(
          frame_->KeepBest(begin, begin + list.best.size(), kBestOfLongList) -
          begin);
    }
  }
  for (const int32_t c : list.best) {
    if (frame_->Score(c) >= floor) classes->push_back(c);
  }
}

void GuidedClasses::AppendForLexicon(const TextGraph& graph, int32_t node,
                                     double floor,
                                     std::vector<int32_t>* classes) {
  const TextNode& text = graph[node];
  for (uint32_t i = 0; i < text.reading_count; ++i) {
    Append(Guide::kLexicon, graph.ReadingsOf(node)[i].word.lexicon_node, floor,
           classes);
  }
  if (!text.can_end) return;
  Append(Guide::kLexiconAfterSpace, kRootNode, floor, classes);
  if (!JoinsNext(text.tail.previous))
    Append(Guide::kLexicon, kRootNode, floor, classes);
}

void GuidedClasses::AppendForHotwords(const TextGraph& graph, int32_t node,
                                      double floor,
                                      std::vector<int32_t>* classes) {
  const HotwordSet& hotwords = scorer_->hotwords();
  const uint32_t match = graph.ReadingsOf(node)->hotword_node;
  Append(Guide::kHotwords, match, floor, classes);
  if (match != kRootNode) Append(Guide::kHotwords, kRootNode, floor, classes);
  // A letter of a script without spaces starts a word wherever it comes.
  const bool may_start = !JoinsNext(graph[node].tail.previous) ||
                         scorer_->tokens().alphabet().has_unspaced_script();
  if (may_start && match != hotwords.Start())
    Append(Guide::kHotwords, hotwords.Start(), floor, classes);
}

}  // namespace tf_ctc::decoder
