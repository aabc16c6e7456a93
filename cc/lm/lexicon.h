// The words that a transcript may hold.
#ifndef CC_LM_LEXICON_H_
#define CC_LM_LEXICON_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "cc/core/status.h"
#include "cc/lm/trie.h"

namespace tf_ctc::lm {

struct Lexicon {
  static std::vector<int64_t> Build(const std::vector<std::string_view>& words);

  // The lexicon is a view of `bytes`.
  static Status Open(std::string_view bytes, Lexicon* lexicon);

  Trie trie;
  uint64_t checksum = 0;
};

}  // namespace tf_ctc::lm

#endif  // CC_LM_LEXICON_H_
