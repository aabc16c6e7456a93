#include "cc/decoder/word_divider.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace tf_ctc::decoder {
namespace {

constexpr uint32_t kSpace = PunctuationModel::kSpace;
constexpr uint32_t kLetters = PunctuationModel::kLetters;

// Transcriptions of old print and handwriting break words with the last two.
constexpr std::u32string_view kHyphens = U"-\u2010\u00ad¬⸗";

}  // namespace

WordDivider::WordDivider(const Guides& guides, const WordScorer* scorer)
    : scorer_(scorer),
      list_(guides.lexicon && !guides.pronounces() ? &guides.lexicon->trie()
                                                   : nullptr),
      marks_are_letters_(list_ && !guides.tokens->alphabet().has_space() &&
                         !guides.tokens->alphabet().has_unspaced_script()) {}

void WordDivider::Extend(const Letter& letter, TextState* state) const {
  TextTail& tail = state->tail;
  std::vector<Reading>& readings = state->readings;
  if (letter.kind == LetterKind::kPunctuation && !marks_are_letters_) {
    for (Reading& reading : readings) AddMark(letter, &reading);
    if (tail.mark_count < TextTail::kMostMarks)
      tail.marks[tail.mark_count++] = letter.lower;
    return;
  }
  if (letter.kind == LetterKind::kSpace) {
    size_t kept = 0;
    for (Reading& reading : readings) {
      if (EndWord(tail, kSpace, &reading)) readings[kept++] = reading;
    }
    readings.resize(kept);
  } else {
    AddLetterToEach(letter, state);
  }
  std::fill_n(tail.marks, std::exchange(tail.mark_count, 0), 0);
  tail.last_letter = letter.code;
}

void WordDivider::AllowBrokenWord(TextState* state) const {
  const TextTail& tail = state->tail;
  if (!list_ || tail.mark_count != 1 ||
      kHyphens.find(tail.marks[0]) == kHyphens.npos)
    return;
  for (Reading& reading : state->readings) reading.word.is_in_lexicon = true;
}

void WordDivider::AddMark(const Letter& mark, Reading* reading) const {
  if (list_) {
    Reading::Word& word = reading->word;
    word.lexicon_node = WalkLetter(*list_, word.lexicon_node, mark.code);
    word.is_in_lexicon |= list_->WordAt(word.lexicon_node) != kAbsent;
  }
  if (scorer_) scorer_->FollowMark(mark, reading);
}

bool WordDivider::AddLetter(const Letter& letter, uint32_t listed_code,
                            Reading* reading) const {
  if (list_) {
    Reading::Word& word = reading->word;
    word.lexicon_node = WalkLetter(*list_, word.lexicon_node, listed_code);
    if (word.lexicon_node == kAbsent) return false;
    word.is_in_lexicon = list_->WordAt(word.lexicon_node) != kAbsent;
  }
  if (scorer_) scorer_->AddLetter(letter, reading);
  return true;
}

// A listed word may start with the marks before it, as "'tis" does, and may be
// written with a capital, as at the start of a sentence.
void WordDivider::BeginWord(const Letter& letter, const TextTail& tail,
                            Reading reading,
                            std::vector<Reading>* readings) const {
  reading.word.has_begun = true;
  if (scorer_) scorer_->BeginWord(tail, &reading);
  const uint32_t after_marks = reading.word.lexicon_node;
  const auto offer = [&](uint32_t lexicon_node, uint32_t code) {
    Reading& added = readings->emplace_back(reading);
    added.word.lexicon_node = lexicon_node;
    if (!AddLetter(letter, code, &added)) readings->pop_back();
  };
  offer(kRootNode, letter.code);
  if (!list_ || marks_are_letters_) return;
  if (after_marks != kRootNode) offer(after_marks, letter.code);
  if (letter.lower != letter.code) offer(kRootNode, letter.lower);
}

void WordDivider::AddLetterToEach(const Letter& letter,
                                  TextState* state) const {
  const TextTail& tail = state->tail;
  std::vector<Reading>& readings = state->readings;
  const bool after_marks = tail.mark_count > 0;
  const bool is_unspaced = letter.kind == LetterKind::kUnspaced ||
                           IsUnspacedScript(tail.last_letter);
  // Without a model or a list to tell words apart, only spaces do.
  const bool may_end = (after_marks || is_unspaced) && (scorer_ || list_);
  if (!may_end && readings.size() == 1 && readings[0].word.has_begun) {
    if (!AddLetter(letter, letter.code, &readings[0])) readings.clear();
    return;
  }
  const size_t count = readings.size();
  for (size_t i = 0; i < count; ++i) {
    Reading reading = readings[i];
    if (!reading.word.has_begun) {
      if (scorer_) scorer_->AddLeadingMarks(tail, letter, &reading);
      BeginWord(letter, tail, reading, &readings);
      continue;
    }
    Reading& longer = readings.emplace_back(reading);
    if (scorer_) scorer_->JoinMarks(tail, &longer);
    if (!AddLetter(letter, letter.code, &longer)) readings.pop_back();
    if (may_end &&
        EndWord(tail, after_marks && !is_unspaced ? kLetters : kSpace,
                &reading))
      BeginWord(letter, tail, reading, &readings);
  }
  readings.erase(readings.begin(), readings.begin() + count);
}

bool WordDivider::EndWord(const TextTail& tail, uint32_t next,
                          Reading* reading) const {
  if (list_ && reading->word.has_begun && !reading->word.is_in_lexicon)
    return false;
  if (scorer_) scorer_->EndWord(tail, next, reading);
  reading->word = {};
  return true;
}

}  // namespace tf_ctc::decoder
