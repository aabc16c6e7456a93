// The normalisation that a SentencePiece model carries with it, such as NFKC
// with case folding. Hugging Face's tokenizers keep it as their "Precompiled"
// step.
#ifndef CC_TOKENIZER_CHARACTER_MAP_H_
#define CC_TOKENIZER_CHARACTER_MAP_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "cc/core/span.h"

namespace tf_ctc {

// The stored map is the size of a trie in four bytes, that trie, and then the
// replacements, each ended by a zero. The trie is a double array: a unit's
// child for some byte lies at the unit's own place XOR its offset XOR that
// byte. Any bytes are safe to use as a map, and an empty one replaces nothing.
class CharacterMap {
 public:
  explicit CharacterMap(std::string_view stored) : stored_(stored) {
    if (stored_.size() < 4) return;
    const std::string_view body = std::string_view(stored_).substr(4);
    units_ = Span<uint32_t>(body.substr(0, Span<uint32_t>(stored_)[0]));
    replacements_ = body.substr(units_.bytes().size());
  }
  CharacterMap(const CharacterMap&) = delete;

  bool empty() const { return units_.size() == 0; }

  // Finds the longest start of `text` that has a replacement, and returns its
  // length, or 0 if there is none.
  size_t Match(std::string_view text, std::string_view* replacement) const {
    size_t longest = 0;
    uint32_t place = Offset(Unit(0));
    for (size_t i = 0; i < text.size() && text[i] != 0; ++i) {
      const uint8_t byte = text[i];
      const uint32_t unit = Unit(place ^= byte);
      if ((unit & (kHoldsValue | 0xff)) != byte) break;
      place ^= Offset(unit);
      const uint32_t start = Unit(place) & ~kHoldsValue;
      if (!(unit & kEndsKey) || start >= replacements_.size()) continue;
      longest = i + 1;
      *replacement =
          replacements_.substr(start, replacements_.find('\0', start) - start);
    }
    return longest;
  }

 private:
  static constexpr uint32_t kEndsKey = 1 << 8;
  static constexpr uint32_t kHasLargeOffset = 1 << 9;
  static constexpr uint32_t kHoldsValue = 1u << 31;

  static uint32_t Offset(uint32_t unit) {
    return unit >> 10 << (unit & kHasLargeOffset ? 8 : 0);
  }
  uint32_t Unit(uint32_t place) const {
    return place < units_.size() ? units_[place] : 0;
  }

  const std::string stored_;
  Span<uint32_t> units_;
  std::string_view replacements_;
};

}  // namespace tf_ctc

#endif  // CC_TOKENIZER_CHARACTER_MAP_H_
