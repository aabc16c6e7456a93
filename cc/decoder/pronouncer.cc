#include "cc/decoder/pronouncer.h"

#include <algorithm>
#include <utility>

#include "cc/decoder/hotword_matching.h"

namespace tf_ctc::decoder {

void Pronouncer::ScoreWord(std::string_view word, Reading* reading) const {
  const Chunk chunk(word);
  reading->word.has_begun = true;
  reading->words += scorer_ || !guides_.model;
  LetterKind previous = LetterKind::kSpace;
  for (size_t i = 0; i < chunk.letters.size(); ++i) {
    const Letter& letter = chunk.letters[i];
    MatchHotwords(*guides_.hotwords, letter,
                  std::exchange(previous, letter.kind), reading);
    if (scorer_ && i >= chunk.core_begin && i < chunk.core_end)
      scorer_->AddLetter(letter, reading);
  }
  MatchHotwords(*guides_.hotwords, Letter::Of(' '), previous, reading);
  reading->word.ordinary_letters =
      std::min<size_t>(chunk.letters.size(), UINT8_MAX);
  if (scorer_) scorer_->EndWord({}, PunctuationModel::kSpace, reading);
  reading->word = {};
}

void Pronouncer::Extend(int32_t token, TextState* state,
                        WordTrace* trace) const {
  const Lexicon& lexicon = *guides_.lexicon;
  const std::string_view spelling = guides_.tokens->spellings()[token];
  state->tail.BeginWord();
  state->tail.recent_words[0] = token + 1;
  if (trace) ++trace->tokens;
  if (spelling.empty()) return;
  std::vector<Reading>& readings = state->readings;
  const size_t count = readings.size();
  for (size_t i = 0; i < count; ++i) {
    Reading reading = readings[i];
    if (!reading.word.has_begun && spelling == " ") {
      readings.emplace_back(reading).owes_space = false;
    }
    const uint32_t node = lexicon.WalkClass(reading.word.lexicon_node, token);
    if (node == kAbsent || reading.owes_space) continue;
    lexicon.ForEachWordAt(node, [&](std::string_view word, double log_prob) {
      Reading& ended = readings.emplace_back(reading);
      ended.boost += log_prob;
      ended.word = {};
      ForEachWord<Lexicon::IsBetweenWords>(
          word, [&](std::string_view part) { ScoreWord(part, &ended); });
      ended.owes_space = lexicon.needs_separator() && !word.empty();
      if (!trace) return;
      trace->entries.push_back({ended.last_word, word, trace->tokens, ended});
      ended.last_word = trace->entries.size() - 1;
    });
    if (lexicon.trie()[node].first_child >=
        lexicon.trie()[node + 1].first_child)
      continue;
    // A longer pronunciation may follow. Its word is not known yet, so it
    // counts as an ordinary unknown word.
    reading.word = {};
    reading.word.has_begun = true;
    reading.word.lexicon_node = node;
    reading.word.model_node = reading.word.core_node = reading.word.hot_node =
        kAbsent;
    readings.push_back(reading);
  }
  readings.erase(readings.begin(), readings.begin() + count);
}

void Pronouncer::Finish(TextState* state) const {
  std::vector<Reading>& readings = state->readings;
  const auto is_unfinished = [](const Reading& reading) {
    return reading.word.has_begun;
  };
  readings.erase(
      std::remove_if(readings.begin(), readings.end(), is_unfinished),
      readings.end());
}

}  // namespace tf_ctc::decoder
