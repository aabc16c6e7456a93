#include "cc/decoder/hotword_set.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cc/core/hash.h"
#include "cc/unicode/words.h"

namespace tf_ctc::decoder {
namespace {

std::string PatternOf(std::string_view phrase, bool whole_words) {
  std::string pattern = whole_words ? " " : "";
  const auto append = [&](char byte) { pattern += byte; };
  LetterKind previous = LetterKind::kSpace;
  ForEachWord(phrase, [&](std::string_view word) {
    if (JoinsNext(std::exchange(previous, LetterKind::kSpace))) append(' ');
    for (const Letter& letter : LettersOf(word)) {
      EmitForMatching(letter, std::exchange(previous, letter.kind), append);
    }
  });
  if (previous == LetterKind::kSpace) return "";
  if (whole_words && previous == LetterKind::kPlain) append(' ');
  return pattern;
}

std::vector<std::string> PatternsOf(const std::vector<Hotword>& hotwords,
                                    bool whole_words) {
  std::vector<std::string> patterns;
  for (const Hotword& hotword : hotwords)
    patterns.push_back(PatternOf(hotword.phrase, whole_words));
  return patterns;
}

std::vector<std::string> BoostedWords(const std::vector<Hotword>& hotwords) {
  std::vector<std::string> words;
  for (const auto& [phrase, boost] : hotwords) {
    if (boost <= 0) continue;
    ForEachWord(phrase, [&](std::string_view word) {
      words.push_back(Chunk(word).LowerCaseCore());
    });
  }
  return words;
}

uint64_t Fingerprint(const std::vector<Hotword>& hotwords, bool whole_words) {
  uint64_t hash = whole_words;
  for (const auto& [phrase, boost] : hotwords) {
    hash = HashBytes(BytesOf(&boost, 1), HashBytes(phrase, hash));
  }
  return hash;
}

}  // namespace

void FillDefaultBoosts(std::vector<Hotword>* hotwords) {
  constexpr double kOnlyPhrase = 11, kMost = 6, kLeast = 1, kLongPhrase = 8;
  // From here on, a character stands for a syllable or a word.
  constexpr uint32_t kFirstEastAsian = 0x2e80;
  const double count =
      std::count_if(hotwords->begin(), hotwords->end(),
                    [](const Hotword& x) { return !x.phrase.empty(); });
  const double whole =
      std::max(kOnlyPhrase - std::log(std::max(count, 1.0)), kLeast);
  for (auto& [phrase, boost] : *hotwords) {
    if (boost != kDefaultBoost) continue;
    double letters = 0;
    for (const Letter& letter : LettersOf(phrase)) {
      if (letter.kind != LetterKind::kSpace && !IsAccent(letter.code))
        letters += letter.code < kFirstEastAsian ? 1 : 3;
    }
    boost = std::min(whole * std::min(letters / kLongPhrase, 1.0), kMost);
  }
}

HotwordSet::HotwordSet(const std::vector<Hotword>& hotwords, bool whole_words)
    : HotwordSet(hotwords, whole_words, PatternsOf(hotwords, whole_words)) {}

HotwordSet::HotwordSet(const std::vector<Hotword>& hotwords, bool whole_words,
                       const std::vector<std::string>& patterns)
    : fingerprint_(Fingerprint(hotwords, whole_words)),
      automaton_(Numbered(patterns)),
      matches_(automaton_.size()),
      word_arrays_(Numbered(BoostedWords(hotwords))),
      words_(word_arrays_) {
  const Trie& trie = automaton_.trie();
  for (uint32_t i = 0; i < patterns.size(); ++i) {
    const std::string_view text =
        std::string_view(patterns[i])
            .substr(whole_words && !patterns[i].empty());
    const uint32_t end = trie.Walk(kRootNode, patterns[i]);
    if (trie.WordAt(end) != i) continue;
    longest_phrase_bytes_ = std::max(longest_phrase_bytes_, text.size());
    const float boost = matches_[end].boost = hotwords[i].boost;
    uint32_t node = whole_words ? Start() : kRootNode;
    for (size_t length = 1; length < text.size(); ++length) {
      Match& match = matches_[node = trie.Child(node, text[length - 1])];
      match.earned = std::max(match.earned, boost * length / text.size());
      match.potential = std::max(match.potential, boost);
      match.threat = std::max(match.threat, -boost);
    }
  }
  for (uint32_t node = 1; node < matches_.size(); ++node) {
    Match& match = matches_[node];
    const Match& shorter = matches_[automaton_.Fallback(node)];
    match.boost += shorter.boost;
    match.earned = std::max(match.earned, shorter.earned);
    match.potential = std::max(match.potential, shorter.potential);
    match.threat = std::max(match.threat, shorter.threat);
    largest_boost_ = std::max({largest_boost_, match.boost, match.potential});
  }
}

}  // namespace tf_ctc::decoder
