// The part of Scorer that finds the words in a text and scores them.

#include <algorithm>
#include <utility>

#include "cc/decoder/score_constants.h"
#include "cc/decoder/scorer.h"

namespace tf_ctc::decoder {
namespace {

bool IsDigit(uint32_t code) { return code - '0' < 10; }
bool IsApostrophe(uint32_t code) { return code == '\'' || code == 0x2019; }

// Whether writers put this mark between two words without a space: a hyphen, a
// dash, a slash, an underscore or an at sign.
bool LinksWords(uint32_t code) {
  return code == '-' || code == '/' || code == '_' || code == '@' ||
         (code >= 0x2010 && code <= 0x2015);
}

void PushLetter(uint32_t lower, RecentLetters* recent) {
  *recent = {lower, (*recent)[0], (*recent)[1]};
}

}  // namespace

// Whether the mark is inside the word or ends it is left to the next letter.
void Scorer::AddMark(const Letter& mark, Reading* reading) const {
  Reading::Word& word = reading->word;
  if (word_list_) {
    word.lexicon_node = WalkLetter(*word_list_, word.lexicon_node, mark.code);
    word.is_in_lexicon |= word_list_->WordAt(word.lexicon_node) != kAbsent;
  }
  if (!word_model_ || !word.has_begun) return;
  const uint32_t code =
      IsApostrophe(mark.code) &&
              WalkLetter(word_model_->cores(), word.model_node, mark.code) ==
                  kAbsent
          ? '\''
          : mark.code;
  word.model_node = WalkLetter(word_model_->cores(), word.model_node, code);
  word.hot_node = WalkLetter(hotwords_.words(), word.hot_node, mark.code);
}

bool Scorer::MayContinuePastMarks(const TextHead& head, const Letter& next,
                                  const Reading& reading) const {
  const Reading::Word& word = reading.word;
  if (word_list_) return true;  // The lexicon decides.
  const bool joins = IsApostrophe(head.marks[0]) ||
                     (IsDigit(head.last_letter) && IsDigit(next.code));
  return word.model_node != kAbsent || word.hot_node != kAbsent ||
         (head.mark_count == 1 && joins);
}

// Returns false if the lexicon has no such word.
bool Scorer::AddLetter(const Letter& letter, uint32_t lexicon_code,
                       Reading* reading) const {
  Reading::Word& word = reading->word;
  if (word_list_) {
    word.lexicon_node =
        WalkLetter(*word_list_, word.lexicon_node, lexicon_code);
    if (word.lexicon_node == kAbsent) return false;
    word.is_in_lexicon = word_list_->WordAt(word.lexicon_node) != kAbsent;
  }
  if (!word_model_) return true;
  word.core_node = word.model_node =
      WalkLetter(word_model_->cores(), word.model_node, letter.lower);
  word.core_hash = ExtendHash(word.core_hash, letter.code);
  word.spelled =
      word.core_node != kAbsent
          ? word_model_->Spelled(word.core_node)
          : word.spelled + word_model_->SpellNext(word.recent, letter.lower);
  PushLetter(letter.lower, &word.recent);
  word.hot_node = WalkLetter(hotwords_.words(), word.hot_node, letter.lower);
  word.is_hot = hotwords_.words().WordAt(word.hot_node) != kAbsent;
  return true;
}

[[gnu::flatten]] void Scorer::LengthenWord(int32_t token, TextHead* head,
                                           Reading* reading) const {
  const TokenTexts::Token& text = tokens()[token];
  reading->words += !std::exchange(reading->word.has_begun, true);
  for (auto letter = text.letters.begin() + text.starts_with_space;
       letter != text.letters.end(); ++letter) {
    MatchHotwords(*letter, std::exchange(head->previous, letter->kind),
                  reading);
    reading->other_log_prob += kLetterCredit;
    AddLetter(*letter, letter->code, reading);
  }
  head->last_letter = text.letters.back().code;
}

// An entry of the lexicon may start with the marks before it, as "'tis" does,
// and may be written with a capital, as at the start of a sentence.
void Scorer::BeginWord(const Letter& letter, Reading reading,
                       std::vector<Reading>* readings) const {
  reading.word.has_begun = true;
  reading.words += word_model_ || !guides_.model;
  const uint32_t after_marks = reading.word.lexicon_node;
  const auto offer = [&](uint32_t lexicon_node, uint32_t code) {
    Reading& added = readings->emplace_back(reading);
    added.word.lexicon_node = lexicon_node;
    if (!AddLetter(letter, code, &added)) readings->pop_back();
  };
  offer(kRootNode, letter.code);
  if (!word_list_ || marks_are_letters_) return;
  if (after_marks != kRootNode) offer(after_marks, letter.code);
  if (letter.lower != letter.code) offer(kRootNode, letter.lower);
}

void Scorer::AddLetterToEach(const Letter& letter, TextState* state) const {
  const TextHead& head = state->head;
  std::vector<Reading>& readings = state->readings;
  const bool after_marks = head.mark_count > 0;
  const bool is_unspaced = letter.kind == LetterKind::kUnspaced ||
                           IsUnspacedScript(head.last_letter);
  // With nothing to tell words apart, only spaces do.
  const bool may_end =
      (after_marks || is_unspaced) && (word_model_ || word_list_);
  if (!may_end && readings.size() == 1 && readings[0].word.has_begun) {
    if (!AddLetter(letter, letter.code, &readings[0])) readings.clear();
    return;
  }
  const size_t count = readings.size();
  for (size_t i = 0; i < count; ++i) {
    Reading reading = readings[i];
    if (!reading.word.has_begun) {
      reading.word.before = ReadMarks(head);
      ScoreMarksThatAreWords(head, &reading);
      BeginWord(letter, reading, &readings);
      continue;
    }
    if (!after_marks || !may_end ||
        MayContinuePastMarks(head, letter, reading)) {
      Reading& longer = readings.emplace_back(reading);
      for (uint32_t k = 0; word_model_ && k < head.mark_count; ++k) {
        Reading::Word& word = longer.word;
        word.core_hash = ExtendHash(word.core_hash, head.marks[k]);
        word.spelled += word_model_->SpellNext(word.recent, head.marks[k]);
        PushLetter(head.marks[k], &word.recent);
      }
      if (!AddLetter(letter, letter.code, &longer)) readings.pop_back();
    }
    if (!may_end || !EndWord(head, &reading)) continue;
    if (word_model_ && after_marks && !is_unspaced &&
        !LinksWords(head.marks[head.mark_count - 1])) {
      reading.other_log_prob += kMissingSpace;
    }
    BeginWord(letter, reading, &readings);
  }
  readings.erase(readings.begin(), readings.begin() + count);
}

Affix Scorer::ReadMarks(const TextHead& head) const {
  Affix affix;
  for (uint32_t i = 0; word_model_ && i < head.mark_count; ++i)
    word_model_->AddToAffix(head.marks[i], &affix);
  return affix;
}

void Scorer::ScoreMarksThatAreWords(const TextHead& head,
                                    Reading* reading) const {
  for (uint32_t i = 0; word_model_ && i < head.mark_count; ++i) {
    const uint32_t word = word_model_->WordOfMark(head.marks[i]);
    if (word == kAbsent) continue;
    AddModelWord(word, reading);
    ++reading->words;
  }
}

void Scorer::ScoreWord(const TextHead& head, Reading* reading) const {
  const Reading::Word& word = reading->word;
  const Affix after = ReadMarks(head);
  if (!word.has_begun) {
    reading->other_log_prob += after.log_prob;
    return;
  }
  const WordModel::Choice choice = word_model_->Choose(
      {word.core_node, word.core_hash, word.before, after},
      tokens().alphabet().has_both_cases() && !pronounces());
  AddModelWord(choice.word, reading);
  reading->other_log_prob += choice.log_prob;
  if (head.mark_count == 1 && IsApostrophe(head.marks[0]) &&
      !choice.ends_in_marks &&
      word_model_->WordOfMark(head.marks[0]) == kAbsent) {
    reading->other_log_prob += kLoneApostrophe;
  }
  if (choice.word != ngram::kUnknownWord) return;
  const double spelled = word.spelled + word_model_->SpellNext(word.recent, 0);
  const bool is_listed = word.is_hot || guides_.lexicon;
  reading->other_log_prob +=
      unknown_lift_ +
      (is_listed ? std::max(spelled, kLeastListedSpelling) : spelled);
  reading->unknown_words += !word.is_hot;
}

// Ends the word with the marks after it. Returns false if the lexicon lacks it.
bool Scorer::EndWord(const TextHead& head, Reading* reading) const {
  if (word_list_ && !CanEnd(*reading)) return false;
  if (word_model_) {
    ScoreWord(head, reading);
    ScoreMarksThatAreWords(head, reading);
  }
  reading->word = {};
  return true;
}

void Scorer::ScorePronouncedWord(std::string_view text,
                                 Reading* reading) const {
  const Chunk chunk(text);
  reading->word = {};
  reading->word.has_begun = true;
  reading->words += word_model_ || !guides_.model;
  LetterKind previous = LetterKind::kSpace;
  for (size_t i = 0; i < chunk.letters.size(); ++i) {
    const Letter& letter = chunk.letters[i];
    MatchHotwords(letter, std::exchange(previous, letter.kind), reading);
    if (i >= chunk.core_begin && i < chunk.core_end)
      AddLetter(letter, letter.code, reading);
  }
  MatchHotwords(Letter::Of(' '), previous, reading);
  EndWord({}, reading);
}

// A word is scored at its last token, once for each of its homophones.
void Scorer::Pronounce(int32_t token, TextState* state,
                       WordTrace* trace) const {
  const Lexicon& lexicon = *guides_.lexicon;
  const std::string_view spelling = tokens().spellings()[token];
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
    lexicon.ForEachWordAt(node, [&](std::string_view word) {
      Reading& ended = readings.emplace_back(reading);
      ScorePronouncedWord(word, &ended);
      ended.owes_space = lexicon.needs_separator();
      if (!trace) return;
      trace->entries.push_back({ended.last_word, word, trace->tokens, ended});
      ended.last_word = trace->entries.size() - 1;
    });
    if (lexicon.trie()[node].first_child >=
        lexicon.trie()[node + 1].first_child)
      continue;
    // Its letters are not known yet, so it counts as an ordinary unknown word.
    reading.word = {true,  kAbsent, node, kAbsent, kAbsent, 0,
                    false, false,   {},   0,       {}};
    readings.push_back(reading);
  }
  readings.erase(readings.begin(), readings.begin() + count);
  Rank(state);
}

}  // namespace tf_ctc::decoder
