// Turns text as people write it into text that a model's tokens can spell.
//
// A speech model of plain letters writes "Wi-Fi" as "wi fi" or "wifi", "José"
// as "jose", and "BBC" as "bbc" or "b b c".
#ifndef CC_TOKENIZER_RESPELLING_H_
#define CC_TOKENIZER_RESPELLING_H_

#include <string>
#include <string_view>
#include <vector>

#include "cc/tokenizer/alphabet.h"

namespace tf_ctc {

// Gives the phrase itself if the tokens spell it in some letter case.
// Otherwise, accents and unspoken punctuation that they lack are left out. The
// result is empty if that is not enough, as for "C++" without a token for "+".
std::vector<std::string> Respellings(const Alphabet& alphabet,
                                     std::string_view phrase);

// The respellings, and the further forms that a search for the phrase must
// match in lower case. A model that has no capitals of its own cannot show that
// a word is initials, and may write its letters apart.
std::vector<std::string> MatchedForms(const Alphabet& alphabet,
                                      std::string_view phrase);

}  // namespace tf_ctc

#endif  // CC_TOKENIZER_RESPELLING_H_
