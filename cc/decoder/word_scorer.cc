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
      log_word_count_(std::log(model_.word_count())),
      spelling_weight_(guides.tokens->alphabet().is_of_subwords() ? 0.5 : 1) {}

// A word that the user has listed is no less likely than a rare word of the
// model, and its spelling costs at most its credits.
double WordScorer::TermOfSpelling(double spelled, bool is_listed,
                                  const Reading::Word& word) const {
  const double neutral = -word.credit;
  if (is_listed) return std::max({spelled, -log_word_count_, neutral});
  return neutral + spelling_weight_ * (spelled - neutral);
}

double WordScorer::TermIfKnown(const Reading::Word& word) const {
  const Trie& cores = words_.cores();
  return word.core_node < cores.size() && !word.is_number
             ? word.before.log_prob + TermOfCase(word) +
                   cores[word.core_node].best
             : -std::numeric_limits<double>::infinity();
}

double WordScorer::TermIfUnknown(const Reading::Word& word) const {
  if (word.is_number) return TermOfNumber(word);
  const bool may_be_listed =
      word.is_hot || word.hot_node != kAbsent || guides_.lexicon;
  return word.before.log_prob + TermOfCase(word) + model_.unknown_log_prob() +
         unknown_lift_ + TermOfSpelling(word.spelled, may_be_listed, word);
}

double WordScorer::Estimate(const Reading& reading) const {
  const Reading::Word& word = reading.word;
  return reading.sums.modelled +
         (word.has_begun ? std::max(TermIfKnown(word), TermIfUnknown(word))
                         : 0);
}

double WordScorer::Bias(const Reading& reading) const {
  const Reading::Word& word = reading.word;
  if (!word.has_begun) return SettledBias(reading);
  const Weights& weights = guides_.weights;
  const double lead = ExpectedLead(reading);
  const bool may_be_hot = word.is_hot || word.hot_node != kAbsent;
  double best = weights.lm_weight * std::max(TermIfUnknown(word), lead) -
                (may_be_hot || word.is_number ? 0 : weights.unknown_penalty);
  if (word.core_node < words_.cores().size())
    best =
        std::max(best, weights.lm_weight * std::max(TermIfKnown(word), lead));
  return BiasWith(0, reading) + best;
}

void WordScorer::AddLeadingMarks(const TextTail& tail, const Letter& next,
                                 Reading* reading) const {
  const TermSums before = reading->sums;
  reading->word.before =
      words_.punctuation().Read(kSpace, tail.marks, tail.mark_count, kLetters);
  ScoreMarksBetweenWords(tail, reading);
  if (next.is_digit && guides_.profile->is_of_prose) reading->sums = before;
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
  word.is_number &= letter.is_digit;
  word.in_capitals &= letter.casing != Casing::kLower;
  word.credit += credit_;
  reading->sums.Add(credit_);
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
  if (!word.is_number) CreditMarks(tail, reading);
}

[[gnu::flatten]] void WordScorer::AddPlainToken(const TokenTexts::Token& token,
                                                TextTail* tail,
                                                Reading* reading) const {
  if (!std::exchange(reading->word.has_begun, true)) {
    ++reading->words;
    BeginWord(*tail, reading);
    reading->word.before =
        words_.punctuation().Read(kSpace, nullptr, 0, kLetters);
  }
  for (auto letter = token.letters.begin() + token.starts_with_space;
       letter != token.letters.end(); ++letter) {
    MatchHotwords(*guides_.hotwords, *letter, tail->previous, reading);
    AddLetter(*letter, reading);
    tail->Add(*letter, guides_.tokens->alphabet().has_both_cases());
    CountOrdinary(*tail, &reading->word);
  }
  tail->last_letter = token.letters.back().code;
}

// A mark that the model has never seen gets nothing.
void WordScorer::CreditMarks(const TextTail& tail, Reading* reading) const {
  for (uint32_t i = 0; i < tail.mark_count; ++i) {
    if (words_.punctuation().Has(tail.marks[i]))
      reading->sums.Add(credit_ + guides_.constants.mark_credit);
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
    return reading->sums.Add(tail.mark_count ? after.log_prob : 0);
  const WordModel::Choice choice = words_.Choose(
      {word.core_node, word.core_hash, TermOfCase(word), word.before, after},
      case_counts_ && !word.in_capitals, guides_.constants.other_form_cost);
  AddModelWord(choice.word, Boundary::kWord, reading);
  reading->sums.Add(choice.log_prob);
  if (choice.word != ngram::kUnknownWord) return;
  const float spelled = word.spelled + words_.SpellNext(word.recent, 0);
  const bool is_listed = word.is_hot || guides_.lexicon;
  reading->sums.Add(TermOfSpelling(spelled, is_listed, word));
  reading->unknown_words += !word.is_hot && !word.is_number;
}

void WordScorer::EndWord(const TextTail& tail, uint32_t next,
                         Reading* reading) const {
  const TermSums before = reading->sums;
  ScoreWord(tail, next, reading);
  ScoreMarksBetweenWords(tail, reading);
  if (reading->word.is_number) {
    reading->sums = before;
    reading->sums.Add(TermOfNumber(reading->word));
  }
  if (tail.mark_count) reading->boundary = Boundary::kSentence;
  if (next == kSpace) reading->sums.code_lead -= TollOf(reading->word);
  AllowSwitch(&reading->sums);
}

// Names, codes and compounds are often right although the model lacks them, so
// only a word of plain small letters loses by that.
float WordScorer::Familiarity(std::string_view word) const {
  const Chunk chunk(word);
  if (guides_.lexicon || chunk.core_begin == chunk.core_end) return 0;
  const Trie& hot_words = guides_.hotwords->words();
  const bool both_cases = guides_.tokens->alphabet().has_both_cases();
  uint32_t node = kRootNode, hot_node = kRootNode;
  bool is_plain = true;
  for (size_t i = chunk.core_begin; i < chunk.core_end; ++i) {
    const Letter& letter = chunk.letters[i];
    if (letter.is_digit || letter.kind == LetterKind::kUnspaced) return 0;
    node = WalkLetter(words_.cores(), node, guides_.profile->Lower(letter));
    hot_node = WalkLetter(hot_words, hot_node, letter.lower);
    is_plain &= JoinsNext(letter.kind) &&
                !(both_cases && letter.casing == Casing::kUpper);
  }
  const bool is_known = words_.cores().WordAt(node) != kAbsent ||
                        hot_words.WordAt(hot_node) != kAbsent;
  return is_known ? 1 : is_plain ? -1 : 0;
}

}  // namespace tf_ctc::decoder
