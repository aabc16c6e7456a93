// Finds boosted phrases in a growing text: an Aho-Corasick automaton.
#ifndef CC_DECODER_V1_HOTWORDS_H_
#define CC_DECODER_V1_HOTWORDS_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "cc/decoder/hotword_set.h"
#include "cc/decoder/phrase_automaton.h"

namespace tf_ctc::cpu::v1 {

// A text is fed as a space, its words with single spaces, and a space.
class Hotwords {
 public:
  // What holds when the text so far ends at a node. Lengths are in bytes,
  // without a leading space, and count only phrases with a positive boost.
  struct Match {
    float boost = 0;   // Of all phrases that end here.
    float credit = 0;  // The best unfinished phrase's share of its boost.
    uint32_t finished_length = 0;
    uint32_t unfinished_length = 0;
  };

  // With `whole_words`, a phrase starts and ends at word boundaries, except in
  // scripts that are written without spaces. Of equal phrases the first counts.
  Hotwords(const std::vector<lm::Hotword>& hotwords, bool whole_words);
  Hotwords(const Hotwords&) = delete;
  Hotwords& operator=(const Hotwords&) = delete;

  bool empty() const { return matches_.size() == 1; }
  size_t size() const { return matches_.size(); }
  uint64_t fingerprint() const { return fingerprint_; }

  // At least the most that one node's `boost`, or `credit`, can be.
  float largest_boost() const { return largest_boost_; }

  uint32_t Next(uint32_t node, char byte) const {
    return automaton_->Next(node, byte);
  }

  const Match& operator[](uint32_t node) const { return matches_[node]; }

 private:
  void Link();

  const uint64_t fingerprint_;
  std::optional<PhraseAutomaton> automaton_;
  std::vector<Match> matches_;
  float largest_boost_ = 0;
};

}  // namespace tf_ctc::cpu::v1

#endif  // CC_DECODER_V1_HOTWORDS_H_
