#include "cc/decoder/v1/hotwords.h"

#include <algorithm>
#include <string>

#include "cc/core/hash.h"
#include "cc/unicode/utf8.h"
#include "cc/unicode/words.h"

namespace tf_ctc::cpu::v1 {
namespace {

std::string PatternOf(std::string_view phrase, bool whole_words) {
  std::string pattern;
  ForEachWord(phrase, [&](std::string_view word) {
    if (!pattern.empty()) pattern += ' ';
    pattern += word;
  });
  if (pattern.empty() || !whole_words) return pattern;
  if (!IsUnspacedScript(LastCharacter(pattern).code)) pattern += ' ';
  return IsUnspacedScript(FirstCharacter(pattern).code) ? pattern
                                                        : ' ' + pattern;
}

}  // namespace

Hotwords::Hotwords(const std::vector<lm::Hotword>& hotwords, bool whole_words)
    : fingerprint_(lm::HotwordSet::Fingerprint(hotwords, whole_words)) {
  std::vector<std::string> patterns(hotwords.size());
  std::vector<TrieWord> words;
  for (uint32_t i = 0; i < hotwords.size(); ++i) {
    patterns[i] = PatternOf(hotwords[i].phrase, whole_words);
    if (!patterns[i].empty()) words.push_back({patterns[i], i, 0});
  }
  const Trie& trie = automaton_.emplace(words).trie();
  matches_.resize(trie.size());
  for (const TrieWord& word : words) {
    const uint32_t end = trie.Walk(kRootNode, word.text);
    if (trie.WordAt(end) != word.id) continue;
    const float boost = matches_[end].boost = hotwords[word.id].boost;
    if (boost <= 0) continue;
    const bool leading_space = word.text[0] == ' ';
    const std::string_view text = word.text.substr(leading_space);
    matches_[end].finished_length = text.size();
    uint32_t node = leading_space ? trie.Child(kRootNode, ' ') : kRootNode;
    for (uint32_t length = 1; length < text.size(); ++length) {
      Match& match = matches_[node = trie.Child(node, text[length - 1])];
      match.credit = std::max(match.credit, boost * length / text.size());
      match.unfinished_length = length;
    }
  }
  Link();
}

// Each node takes on the matches of its longest suffix, which comes earlier.
void Hotwords::Link() {
  for (uint32_t node = 1; node < size(); ++node) {
    Match& match = matches_[node];
    const Match& suffix = matches_[automaton_->Fallback(node)];
    match.boost += suffix.boost;
    match.credit = std::max(match.credit, suffix.credit);
    match.finished_length =
        std::max(match.finished_length, suffix.finished_length);
    match.unfinished_length =
        std::max(match.unfinished_length, suffix.unfinished_length);
    largest_boost_ = std::max({largest_boost_, match.boost, match.credit});
  }
}

}  // namespace tf_ctc::cpu::v1
