#include "cc/spotter/token_forms.h"

#include <algorithm>
#include <string>

namespace tf_ctc::spotter {

TokenForms::TokenForms(const Spellings& spellings) : alphabet_(spellings) {
  std::vector<std::string> cores;
  for (const std::string_view spelling : spellings) {
    // Stray bytes read as the replacement character, which is punctuation.
    std::vector<Letter> letters = LettersOf(spelling);
    std::string& core = cores.emplace_back();
    size_t index = 0;
    ForEachCharacter(spelling,
                     [&](Character character, std::string_view bytes) {
                       Letter& letter = letters[index++];
                       if (!character.valid) {
                         letter.kind = LetterKind::kPlain;
                         core += bytes;
                       } else if (letter.kind != LetterKind::kSpace) {
                         AppendCharacter(letter.lower, &core);
                       }
                     });
    if (letters.empty()) {
      tokens_.push_back(
          {true, false, false, false, false, false, false, false});
      continue;
    }
    const auto is_pause = [](const Letter& letter) {
      return letter.kind <= LetterKind::kPunctuation;
    };
    tokens_.push_back(
        {false, std::all_of(letters.begin(), letters.end(), is_pause),
         !core.empty(), spelling.front() == ' ', spelling.back() == ' ',
         !JoinsNext(letters.front().kind), !JoinsNext(letters.back().kind),
         !core.empty() && FirstCharacter(core).bytes == core.size()});
  }
  cores_.emplace(cores);
}

}  // namespace tf_ctc::spotter
