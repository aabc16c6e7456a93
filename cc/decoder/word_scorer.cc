#include "cc/decoder/word_scorer.h"

#include <cmath>
#include <limits>
#include <utility>

#include "cc/decoder/hotword_matching.h"

namespace tf_ctc::decoder {
namespace {

constexpr uint32_t kSpace = PunctuationModel::kSpace;
constexpr uint32_t kLetters = PunctuationModel::kLetters;

// A model's own estimate of <unk> is often arbitrary. Unknown words together
// are about as likely as its rare ones, which is Good and Turing's estimate.
double UnknownLogProb(const Guides& guides) {
  const double rare_words =
      guides.profile->median_log_prob + std::log(guides.model->word_count());
  return std::min(rare_words, -1.0) - guides.constants.unknown_word_cost;
}

}  // namespace

WordScorer::WordScorer(const Guides& guides)
    : NgramScorer(guides, guides.profile->character_entropy,
                  UnknownLogProb(guides), ngram::kUnknownWord),
      words_(*guides.word_model),
      log_word_count_(std::log(model_.word_count())) {}

double WordScorer::TermIfKnown(const Reading::Word& word) const {
  const Trie& cores = words_.cores();
  return word.core_node < cores.size()
             ? word.before.log_prob + word.cased + cores[word.core_node].best
             : -std::numeric_limits<double>::infinity();
}

double WordScorer::TermIfUnknown(const Reading::Word& word) const {
  const bool may_be_listed =
      word.is_hot || word.hot_node != kAbsent || guides_.lexicon;
  return word.before.log_prob + word.cased + model_.unknown_log_prob() +
         unknown_lift_ +
         (may_be_listed ? SpelledIfListed(word.spelled, word) : word.spelled);
}

double WordScorer::Estimate(const Reading& reading) const {
  const Reading::Word& word = reading.word;
  return reading.modelled +
         (word.has_begun ? std::max(TermIfKnown(word), TermIfUnknown(word))
                         : 0);
}

double WordScorer::Bias(const Reading& reading) const {
  const Reading::Word& word = reading.word;
  if (!word.has_begun) return SettledBias(reading);
  const Weights& weights = guides_.weights;
  const bool may_be_hot = word.is_hot || word.hot_node != kAbsent;
  double best =
      weights.lm_weight * std::max(TermIfUnknown(word), reading.foreign_lead) -
      (may_be_hot ? 0 : weights.unknown_penalty);
  if (word.core_node < words_.cores().size())
    best = std::max(best, weights.lm_weight * std::max(TermIfKnown(word),
                                                       reading.foreign_lead));
  return BiasWith(0, reading) + best;
}

void WordScorer::BeginWord(const TextTail& tail, Reading* reading) const {
  reading->word.before =
      words_.punctuation().Read(kSpace, tail.marks, tail.mark_count, kLetters);
  ScoreMarksBetweenWords(tail, reading);
}

void WordScorer::AddLetter(const Letter& letter, Reading* reading) const {
  Reading::Word& word = reading->word;
  const uint32_t lower = guides_.profile->Lower(letter);
  word.core_node = word.model_node =
      WalkLetter(words_.cores(), word.model_node, lower);
  word.core_hash = ExtendHash(word.core_hash, letter.code);
  if (word.core_node == kAbsent) {
    word.spelled += words_.SpellAndPush(lower, &word.recent);
  } else {
    word.spelled = words_.Spelled(word.core_node);
    words_.PushLetter(lower, &word.recent);
  }
  if (case_counts_) word.cased += words_.PushCase(letter.casing, &word.cases);
  word.credit += credit_;
  reading->AddModelled(credit_);
  const Trie& hot_words = guides_.hotwords->words();
  word.hot_node = WalkLetter(hot_words, word.hot_node, letter.lower);
  word.is_hot = hot_words.WordAt(word.hot_node) != kAbsent;
}

// Only the next character shows whether the mark is inside the word or ends it.
void WordScorer::FollowMark(const Letter& mark, Reading* reading) const {
  Reading::Word& word = reading->word;
  if (!word.has_begun) return;
  word.model_node = WalkLetter(words_.cores(), word.model_node, mark.lower);
  word.hot_node =
      WalkLetter(guides_.hotwords->words(), word.hot_node, mark.lower);
}

void WordScorer::JoinMarks(const TextTail& tail, Reading* reading) const {
  Reading::Word& word = reading->word;
  for (uint32_t i = 0; i < tail.mark_count; ++i) {
    word.core_hash = ExtendHash(word.core_hash, tail.marks[i]);
    word.spelled += words_.SpellAndPush(tail.marks[i], &word.recent);
  }
  CreditMarks(tail, reading);
}

[[gnu::flatten]] void WordScorer::AddPlainToken(const TokenTexts::Token& token,
                                                TextTail* tail,
                                                Reading* reading) const {
  if (!std::exchange(reading->word.has_begun, true)) {
    ++reading->words;
    reading->word.before =
        words_.punctuation().Read(kSpace, nullptr, 0, kLetters);
  }
  for (auto letter = token.letters.begin() + token.starts_with_space;
       letter != token.letters.end(); ++letter) {
    MatchHotwords(*guides_.hotwords, *letter,
                  std::exchange(tail->previous, letter->kind), reading);
    AddLetter(*letter, reading);
  }
  tail->last_letter = token.letters.back().code;
}

// A mark that the model has never seen gets nothing.
void WordScorer::CreditMarks(const TextTail& tail, Reading* reading) const {
  for (uint32_t i = 0; i < tail.mark_count; ++i) {
    if (words_.punctuation().Has(tail.marks[i]))
      reading->AddModelled(credit_ + guides_.constants.mark_credit);
  }
}

// This scores the marks that are words of the model themselves. The others are
// an Affix, which is scored with its word.
void WordScorer::ScoreMarksBetweenWords(const TextTail& tail,
                                        Reading* reading) const {
  for (uint32_t i = 0; i < tail.mark_count; ++i) {
    const uint32_t word = words_.punctuation().WordOf(tail.marks[i]);
    if (word != kAbsent) AddModelWord(word, Boundary::kSentence, reading);
  }
  CreditMarks(tail, reading);
}

void WordScorer::ScoreWord(const TextTail& tail, uint32_t next,
                           Reading* reading) const {
  const Reading::Word& word = reading->word;
  const Affix after = words_.punctuation().Read(
      word.has_begun ? kLetters : kSpace, tail.marks, tail.mark_count, next);
  if (!word.has_begun)
    return reading->AddModelled(tail.mark_count ? after.log_prob : 0);
  const WordModel::Choice choice = words_.Choose(
      {word.core_node, word.core_hash, word.cased, word.before, after},
      case_counts_, guides_.constants.other_form_cost);
  AddModelWord(choice.word, Boundary::kWord, reading);
  reading->AddModelled(choice.log_prob);
  if (choice.word != ngram::kUnknownWord) return;
  const float spelled = word.spelled + words_.SpellNext(word.recent, 0);
  const bool is_listed = word.is_hot || guides_.lexicon;
  reading->AddModelled(is_listed ? SpelledIfListed(spelled, word) : spelled);
  reading->unknown_words += !word.is_hot;
}

void WordScorer::EndWord(const TextTail& tail, uint32_t next,
                         Reading* reading) const {
  ScoreWord(tail, next, reading);
  ScoreMarksBetweenWords(tail, reading);
  if (tail.mark_count) reading->boundary = Boundary::kSentence;
  AllowSwitch(reading);
}

}  // namespace tf_ctc::decoder
