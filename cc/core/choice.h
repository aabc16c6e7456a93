// Reads an option that is one of a few words.
#ifndef CC_CORE_CHOICE_H_
#define CC_CORE_CHOICE_H_

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "cc/core/status.h"

namespace tf_ctc {

// `words` are in the order of the enumerators.
template <class Enum>
Status ParseChoice(const char* option, std::string_view word,
                   std::initializer_list<std::string_view> words, Enum* value) {
  const auto found = std::find(words.begin(), words.end(), word);
  if (found == words.end()) {
    return InvalidArgument("unknown ", option, " \"", word, "\"");
  }
  *value = static_cast<Enum>(found - words.begin());
  return {};
}

}  // namespace tf_ctc

#endif  // CC_CORE_CHOICE_H_
