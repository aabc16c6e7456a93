// Follows a text through the automaton of its hotwords.
#ifndef CC_DECODER_HOTWORD_MATCHING_H_
#define CC_DECODER_HOTWORD_MATCHING_H_

#include <string_view>

#include "cc/decoder/guides.h"
#include "cc/decoder/text_state.h"

namespace tf_ctc::decoder {

// Adds the boosts of the phrases that end with this character.
inline void MatchHotwords(const HotwordSet& hotwords, const Letter& letter,
                          LetterKind previous, Reading* reading) {
  if (hotwords.empty()) return;
  EmitForMatching(letter, previous, [&](char byte) {
    reading->hotword_node =
        hotwords.automaton().Next(reading->hotword_node, byte);
    reading->boost += hotwords[reading->hotword_node].boost;
  });
}

// A stream's hotwords may change between two chunks. This finds where a state
// stands in the new ones, from the end of its text. `is_whole` says that
// `ending` is all of the text.
void RematchHotwords(const Guides& guides, std::string_view ending,
                     bool is_whole, TextState* state);

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_HOTWORD_MATCHING_H_
