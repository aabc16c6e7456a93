#include "cc/decoder/hotword_matching.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace tf_ctc::decoder {
namespace {

constexpr size_t kLongestHotWord = 256;  // In letters.

// The word's letters stop at `end`, and marks may follow. A state does not
// record where the word began, but the hash of its letters shows that.
void RematchWord(const Trie& hot_words, const std::vector<Letter>& letters,
                 size_t end, Reading::Word* word) {
  word->hot_node = kAbsent;
  word->is_hot = false;
  for (size_t begin = end; begin-- > 0 &&
                           letters[begin].kind != LetterKind::kSpace &&
                           end - begin <= kLongestHotWord;) {
    uint32_t hash = 0, node = kRootNode;
    for (size_t i = begin; i < end && node != kAbsent; ++i) {
      hash = ExtendHash(hash, letters[i].code);
      node = WalkLetter(hot_words, node, letters[i].lower);
    }
    if (node == kAbsent || hash != word->core_hash) continue;
    word->is_hot = hot_words.WordAt(node) != kAbsent;
    for (size_t i = end; i < letters.size(); ++i)
      node = WalkLetter(hot_words, node, letters[i].lower);
    word->hot_node = node;
  }
}

}  // namespace

void RematchHotwords(const Guides& guides, std::string_view ending,
                     bool is_whole, TextState* state) {
  const HotwordSet& hotwords = *guides.hotwords;
  // Phones do not spell their words, so matching starts afresh.
  if (guides.pronounces()) ending = {};
  Reading matched = {};
  matched.hotword_node =
      is_whole || guides.pronounces() ? hotwords.Start() : kRootNode;
  // The bytes of an unfinished character have not been matched yet.
  for (uint32_t held = state->tail.partial_bytes; held && !ending.empty();
       held >>= 8)
    ending.remove_suffix(1);
  const std::vector<Letter> letters = LettersOf(ending);
  LetterKind previous = LetterKind::kSpace;
  for (const Letter& letter : letters)
    MatchHotwords(hotwords, letter, std::exchange(previous, letter.kind),
                  &matched);
  const size_t marks = std::min<size_t>(letters.size(), state->tail.mark_count);
  for (Reading& reading : state->readings) {
    reading.hotword_node = matched.hotword_node;
    if (reading.word.has_begun && guides.word_model)
      RematchWord(hotwords.words(), letters, letters.size() - marks,
                  &reading.word);
  }
}

}  // namespace tf_ctc::decoder
