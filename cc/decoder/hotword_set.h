// Phrases whose score is raised or lowered wherever a text has them.
#ifndef CC_DECODER_HOTWORD_SET_H_
#define CC_DECODER_HOTWORD_SET_H_

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "cc/decoder/phrase_automaton.h"
#include "cc/unicode/letter.h"

namespace tf_ctc::decoder {

struct Hotword {
  std::string_view phrase;
  float boost;
};

// This stands for a boost that the user has not given.
inline constexpr float kDefaultBoost = std::numeric_limits<float>::lowest();

// The more phrases a list has, and the shorter one is, the likelier it matches
// by chance. So each kDefaultBoost becomes a boost that depends on both.
void FillDefaultBoosts(std::vector<Hotword>* hotwords);

// Phrases and texts are compared in one form: lower case, with a space at every
// place where a word may end. So "Kat, 北京" is " kat , 北 京 ". This emits the
// bytes of that form for one letter.
template <class Emit>
void EmitForMatching(const Letter& letter, LetterKind previous, Emit emit) {
  const bool starts_particle =
      letter.kind == LetterKind::kHangul && previous == LetterKind::kPlain;
  if (JoinsNext(previous) && (!JoinsNext(letter.kind) || starts_particle))
    emit(' ');
  if (letter.kind == LetterKind::kSpace) return;
  ForEachByte(letter.lower, emit);
  if (!JoinsNext(letter.kind)) emit(' ');
}

class HotwordSet {
 public:
  // What holds when the text so far ends at a node of the automaton.
  struct Match {
    float boost = 0;  // The sum for the phrases that end here.
    // These are about the phrases that have begun and not ended.
    float earned = 0;     // The best positive boost times its matched share.
    float potential = 0;  // The best positive boost.
    float threat = 0;     // The size of the worst negative boost.
  };

  // With `whole_words`, a phrase starts and ends where a word does, except that
  // a Korean one may have a particle after it. Of equal phrases the first
  // counts.
  HotwordSet(const std::vector<Hotword>& hotwords, bool whole_words);

  bool empty() const { return matches_.size() == 1; }
  uint64_t fingerprint() const { return fingerprint_; }
  const PhraseAutomaton& automaton() const { return automaton_; }
  const Match& operator[](uint32_t node) const { return matches_[node]; }

  // The node at the start of a text.
  uint32_t Start() const { return automaton_.Next(kRootNode, ' '); }

  // No node has a higher `boost` or `potential`.
  float largest_boost() const { return largest_boost_; }
  size_t longest_phrase_bytes() const { return longest_phrase_bytes_; }

  // The lower-case cores of the words in the phrases with a positive boost.
  const Trie& words() const { return words_; }

 private:
  HotwordSet(const std::vector<Hotword>& hotwords, bool whole_words,
             const std::vector<std::string>& patterns);

  const uint64_t fingerprint_;
  const PhraseAutomaton automaton_;
  std::vector<Match> matches_;
  float largest_boost_ = 0;
  size_t longest_phrase_bytes_ = 0;
  TrieArrays word_arrays_;
  Trie words_;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_HOTWORD_SET_H_
