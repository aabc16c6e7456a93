// The words that a transcript may hold.
#ifndef CC_DECODER_LEXICON_H_
#define CC_DECODER_LEXICON_H_

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cc/core/status.h"
#include "cc/core/trie.h"
#include "cc/unicode/words.h"

namespace tf_ctc::decoder {

// A word, and the classes that spell it. Silence and noises have an empty word.
struct Pronunciation {
  std::string_view word;
  std::vector<int32_t> classes;
  float log_prob = 0;  // That the word is spoken in this way.
};

// A plain lexicon is a trie of words that are written as they are spelled. A
// pronouncing one is a trie of class sequences, each of which lists its words.
class Lexicon {
 public:
  static std::vector<int64_t> Build(const std::vector<std::string_view>& words);

  // With `needs_separator`, the word separator must come between two words.
  static std::vector<int64_t> Build(const std::vector<Pronunciation>& entries,
                                    bool needs_separator);

  // The lexicon is a view of `bytes`.
  static Status Open(std::string_view bytes, Lexicon* lexicon);

  const Trie& trie() const { return trie_; }
  uint64_t checksum() const { return checksum_; }
  bool is_pronouncing() const { return is_pronouncing_; }
  bool needs_separator() const { return needs_separator_; }

  // The rest is for a pronouncing lexicon.
  uint32_t WalkClass(uint32_t node, int32_t c) const {
    return trie_.Walk(node, KeyOf(c));
  }

  // An entry may be a phrase, such as "new york". This byte, which UTF-8 never
  // uses, then stands between its words.
  static constexpr char kInPhrase = '\xff';
  static bool IsBetweenWords(char byte) { return byte == kInPhrase; }

  // Calls `visit(entry, log_prob)` on each entry that the classes up to `node`
  // spell.
  template <class Visit>
  void ForEachWordAt(uint32_t node, Visit visit) const {
    if (trie_.WordAt(node) >= words_.size()) return;
    std::string_view words = words_.substr(trie_.WordAt(node));
    words = words.substr(0, words.find('\n'));
    ForEachWord(words, [&](std::string_view word) {
      const size_t end = has_costs_ ? word.rfind(kBeforeCost) : word.npos;
      uint16_t cost = 0;
      if (end != word.npos)
        std::from_chars(&word[end] + 1, word.data() + word.size(), cost);
      visit(word.substr(0, end), -cost / kCostsPerNat);
    });
  }

 private:
  // From format 3 on, each entry is followed by this and by minus its log_prob.
  // Format 4 adds phrases.
  static constexpr char kBeforeCost = ':';
  static constexpr double kCostsPerNat = 1000;

  static std::string KeyOf(int32_t c) {
    return {static_cast<char>(c >> 16), static_cast<char>(c >> 8),
            static_cast<char>(c)};
  }

  Trie trie_;
  uint64_t checksum_ = 0;
  bool is_pronouncing_ = false;
  bool needs_separator_ = false;
  bool has_costs_ = false;
  // It has a line for each spelling, whose offset is in the trie.
  std::string_view words_;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_LEXICON_H_
