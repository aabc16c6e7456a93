#include "cc/tokenizer/token_trie.h"

#include <utility>

namespace tf_ctc {

TokenTrie::TokenTrie(const std::vector<std::string>& texts)
    : arrays_(Numbered(texts)),
      trie_(arrays_),
      next_with_same_text_(texts.size(), kAbsent) {
  for (uint32_t c = 0; c < texts.size(); ++c) {
    const uint32_t first = trie_.WordAt(trie_.Walk(kRootNode, texts[c]));
    if (first < c)
      next_with_same_text_[c] = std::exchange(next_with_same_text_[first], c);
  }
}

void TokenTrie::AppendMatches(uint32_t node, const Trie& other,
                              uint32_t other_node,
                              std::vector<int32_t>* classes) const {
  std::vector<std::pair<uint32_t, uint32_t>> pending = {{node, other_node}};
  while (!pending.empty()) {
    const auto [here, there] = pending.back();
    pending.pop_back();
    if (here == kAbsent || there == kAbsent) continue;
    ForEachClassAt(here, [&](uint32_t c) { classes->push_back(c); });
    for (uint32_t child = trie_[here].first_child;
         child < trie_[here + 1].first_child; ++child) {
      const char byte = trie_.ByteTo(child);
      pending.emplace_back(child, other.Child(there, byte));
      // A token may end a word, and carry the boundary after it.
      if (byte == ' ' && here != node && pending.back().second == kAbsent &&
          other.WordAt(there) != kAbsent)
        ForEachClassAt(child, [&](uint32_t c) { classes->push_back(c); });
    }
  }
}

}  // namespace tf_ctc
