// The part of Scorer that finds the words in a text and scores them.

#include <algorithm>
#include <utility>

#include "cc/decoder/scorer.h"

namespace tf_ctc::decoder {
namespace {

constexpr uint32_t kSpace = PunctuationModel::kSpace;
constexpr uint32_t kLetters = PunctuationModel::kLetters;

}  // namespace

// Whether the mark is inside the word or ends it is left to the next letter.
void Scorer::AddMark(const Letter& mark, Reading* reading) const {
  Reading::Word& word = reading->word;
  if (word_list_) {
    word.lexicon_node = WalkLetter(*word_list_, word.lexicon_node, mark.code);
    word.is_in_lexicon |= word_list_->WordAt(word.lexicon_node) != kAbsent;
  }
  if (!word_model_ || !word.has_begun) return;
  word.model_node =
      WalkLetter(word_model_->cores(), word.model_node, mark.lower);
  word.hot_node = WalkLetter(hotwords_.words(), word.hot_node, mark.lower);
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
  const uint32_t lower = guides_.profile->Lower(letter);
  word.core_node = word.model_node =
      WalkLetter(word_model_->cores(), word.model_node, lower);
  word.core_hash = ExtendHash(word.core_hash, letter.code);
  if (word.core_node == kAbsent) {
    word.spelled += word_model_->SpellAndPush(lower, &word.recent);
  } else {
    word.spelled = word_model_->Spelled(word.core_node);
    word_model_->PushLetter(lower, &word.recent);
  }
  if (case_counts_)
    word.cased += word_model_->PushCase(letter.casing, &word.cases);
  word.credit += credit_;
  reading->AddModelled(credit_);
  word.hot_node = WalkLetter(hotwords_.words(), word.hot_node, letter.lower);
  word.is_hot = hotwords_.words().WordAt(word.hot_node) != kAbsent;
  return true;
}

[[gnu::flatten]] void Scorer::LengthenWord(int32_t token, TextHead* head,
                                           Reading* reading) const {
  const TokenTexts::Token& text = tokens()[token];
  if (!std::exchange(reading->word.has_begun, true)) {
    ++reading->words;
    reading->word.before =
        word_model_->punctuation().Read(kSpace, nullptr, 0, kLetters);
  }
  for (auto letter = text.letters.begin() + text.starts_with_space;
       letter != text.letters.end(); ++letter) {
    MatchHotwords(*letter, std::exchange(head->previous, letter->kind),
                  reading);
    AddLetter(*letter, letter->code, reading);
  }
  head->last_letter = text.letters.back().code;
}

// An entry of the lexicon may start with the marks before it, as "'tis" does,
// and may be written with a capital, as at the start of a sentence.
void Scorer::BeginWord(const Letter& letter, Reading reading,
                       std::vector<Reading>* readings) const {
  reading.word.has_begun = true;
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
      if (word_model_) {
        reading.word.before = word_model_->punctuation().Read(
            kSpace, head.marks, head.mark_count, kLetters);
        ScoreMarks(head, &reading);
      }
      BeginWord(letter, reading, &readings);
      continue;
    }
    Reading& longer = readings.emplace_back(reading);
    if (word_model_) SpellMarks(head, &longer);
    if (!AddLetter(letter, letter.code, &longer)) readings.pop_back();
    if (may_end &&
        EndWord(head, after_marks && !is_unspaced ? kLetters : kSpace,
                &reading))
      BeginWord(letter, reading, &readings);
  }
  readings.erase(readings.begin(), readings.begin() + count);
}

// A mark that the model has never seen gets nothing.
void Scorer::CreditMarks(const TextHead& head, Reading* reading) const {
  for (uint32_t i = 0; i < head.mark_count; ++i) {
    if (word_model_->punctuation().Has(head.marks[i]))
      reading->AddModelled(credit_ + guides_.constants.mark_credit);
  }
}

// Takes the marks as lying inside the word.
void Scorer::SpellMarks(const TextHead& head, Reading* reading) const {
  Reading::Word& word = reading->word;
  for (uint32_t i = 0; i < head.mark_count; ++i) {
    word.core_hash = ExtendHash(word.core_hash, head.marks[i]);
    word.spelled += word_model_->SpellAndPush(head.marks[i], &word.recent);
  }
  CreditMarks(head, reading);
}

// Takes them as lying between words. Their affix is scored with its word.
void Scorer::ScoreMarks(const TextHead& head, Reading* reading) const {
  for (uint32_t i = 0; i < head.mark_count; ++i) {
    const uint32_t word = word_model_->punctuation().WordOf(head.marks[i]);
    if (word != kAbsent) AddModelWord(word, Boundary::kSentence, reading);
  }
  CreditMarks(head, reading);
}

void Scorer::ScoreWord(const TextHead& head, uint32_t next,
                       Reading* reading) const {
  const Reading::Word& word = reading->word;
  const Affix after = word_model_->punctuation().Read(
      word.has_begun ? kLetters : kSpace, head.marks, head.mark_count, next);
  if (!word.has_begun)
    return reading->AddModelled(head.mark_count ? after.log_prob : 0);
  const WordModel::Choice choice = word_model_->Choose(
      {word.core_node, word.core_hash, word.cased, word.before, after},
      case_counts_, guides_.constants.other_form_cost);
  AddModelWord(choice.word, Boundary::kWord, reading);
  reading->AddModelled(choice.log_prob);
  if (choice.word != ngram::kUnknownWord) return;
  const float spelled = word.spelled + word_model_->SpellNext(word.recent, 0);
  const bool is_listed = word.is_hot || guides_.lexicon;
  reading->AddModelled(is_listed ? SpelledIfListed(spelled, word) : spelled);
  reading->unknown_words += !word.is_hot;
}

// Ends the word with the marks after it, before a space or before letters.
// Returns false if the lexicon lacks it.
bool Scorer::EndWord(const TextHead& head, uint32_t next,
                     Reading* reading) const {
  if (word_list_ && !CanEnd(*reading)) return false;
  if (word_model_) {
    ScoreWord(head, next, reading);
    ScoreMarks(head, reading);
    if (head.mark_count) reading->boundary = Boundary::kSentence;
    AllowSwitch(reading);
  }
  reading->word = {};
  return true;
}

void Scorer::ScorePronouncedWord(std::string_view text,
                                 Reading* reading) const {
  const Chunk chunk(text);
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
  EndWord({}, kSpace, reading);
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
    lexicon.ForEachWordAt(node, [&](std::string_view word, double log_prob) {
      Reading& ended = readings.emplace_back(reading);
      ended.boost += log_prob;
      ended.word = {};
      if (!word.empty()) ScorePronouncedWord(word, &ended);
      ended.owes_space = lexicon.needs_separator() && !word.empty();
      if (!trace) return;
      trace->entries.push_back({ended.last_word, word, trace->tokens, ended});
      ended.last_word = trace->entries.size() - 1;
    });
    if (lexicon.trie()[node].first_child >=
        lexicon.trie()[node + 1].first_child)
      continue;
    // Its letters are not known yet, so it counts as an ordinary unknown word.
    reading.word = {};
    reading.word.has_begun = true;
    reading.word.lexicon_node = node;
    reading.word.model_node = reading.word.core_node = reading.word.hot_node =
        kAbsent;
    readings.push_back(reading);
  }
  readings.erase(readings.begin(), readings.begin() + count);
  Rank(state);
}

}  // namespace tf_ctc::decoder
