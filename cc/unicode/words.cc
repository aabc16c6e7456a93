#include "cc/unicode/words.h"

#include "cc/unicode/utf8.h"

namespace tf_ctc {

std::vector<TimedWord> GroupWords(const std::vector<TimedToken>& tokens,
                                  const Spellings& spellings) {
  std::vector<TimedWord> words;
  bool in_word = false;
  for (const TimedToken& token : tokens) {
    bool counted = false;
    for (const char byte : spellings[token.label]) {
      if (byte == ' ') {
        in_word = counted = false;
        continue;
      }
      TimedWord& word = in_word ? words.back() : words.emplace_back();
      word.end_token = &token - tokens.data() + 1;
      if (!in_word) {
        word.start = token.start;
        word.first_token = word.end_token - 1;
      }
      word.text += byte;
      if (!counted) {
        word.end = token.end;
        word.frames += token.frames;
        word.probabilities += token.probabilities;
      }
      in_word = counted = true;
    }
  }
  for (TimedWord& word : words) word.text = ToValidUtf8(word.text);
  return words;
}

std::string JoinWords(const std::vector<TimedWord>& words) {
  std::string text;
  for (const TimedWord& word : words) {
    if (!text.empty()) text += ' ';
    text += word.text;
  }
  return text;
}

}  // namespace tf_ctc
