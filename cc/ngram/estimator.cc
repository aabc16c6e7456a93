#include "cc/ngram/estimator.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cc/unicode/utf8.h"
#include "cc/unicode/words.h"

namespace tf_ctc::ngram {
namespace {

constexpr size_t kLongestWord = 1 << 16;

// For a corpus too small to estimate them, as in lmplz --discount_fallback.
constexpr std::array<double, 4> kFallbackDiscounts = {0, 0.5, 1, 1.5};

float LogOf(float probability) {
  return std::max(std::log(probability), kLowestLogProb);
}

}  // namespace

Estimator::Estimator(std::vector<uint64_t> prune, ModelUnit unit,
                     std::string_view vocabulary)
    : prune_(std::move(prune)), unit_(unit), counts_(order()) {
  builder_.SetOrigin({unit, false, {}}, vocabulary);
}

void Estimator::AddWord(std::string_view word) {
  uint32_t number = words_.Find(HashBytes(word));
  if (number == kSentenceStart || number == kSentenceEnd) return;
  if (number == kAbsent) number = words_.Add(word);
  if (!std::exchange(in_sentence_, true)) counts_.Add(kSentenceStart);
  counts_.Add(number);
}

void Estimator::EndWord() {
  if (!unfinished_word_.empty()) AddWord(unfinished_word_);
  unfinished_word_.clear();
  after_space_ = in_sentence_;
}

void Estimator::EndSentence() {
  if (std::exchange(in_sentence_, false)) counts_.Add(kSentenceEnd);
  after_space_ = false;
}

Status Estimator::Feed(std::string_view text) {
  while (!text.empty()) {
    const size_t size =
        std::find_if(text.begin(), text.end(), IsSpace) - text.begin();
    if (unit_ == ModelUnit::kCharacter) {
      ForEachCharacter(text.substr(0, size),
                       [&](Character, std::string_view character) {
                         if (std::exchange(after_space_, false))
                           AddWord(kSpaceWord);
                         AddWord(character);
                       });
    } else if ((unfinished_word_ += text.substr(0, size)).size() >
               kLongestWord) {
      return InvalidArgument(
          "a word is longer than ", kLongestWord,
          " bytes; for text without spaces, use unit=\"character\"");
    }
    if (size == text.size()) break;
    EndWord();
    if (text[size] == '\n' || text[size] == '\r') EndSentence();
    text.remove_prefix(size + 1);
  }
  return {};
}

uint32_t Estimator::AdjustedCount(int n, size_t index) {
  if (n == 1 && index == kSentenceStart) return 0;  // It is never predicted.
  const CountedNgram& ngram = counts_[n][index];
  // Nothing precedes an n-gram of the highest order, or one that starts with
  // <s>.
  return ngram.words_before > 0 ? ngram.words_before : ngram.count;
}

bool Estimator::IsPruned(int n, size_t index) {
  return (n > 1 || index >= kFirstPlainWord) &&
         counts_[n][index].count <= prune_[n - 1];
}

// Equation 26 of Chen and Goodman.
std::array<double, 4> Estimator::Discounts(int n) {
  double with_count[6] = {};
  for (size_t i = 0; i < counts_[n].size(); ++i)
    ++with_count[std::min(AdjustedCount(n, i), 5u)];
  const double y = with_count[1] / (with_count[1] + 2 * with_count[2]);
  std::array<double, 4> discounts = {};
  for (int k = 1; k <= 3; ++k) {
    discounts[k] = k - (k + 1) * y * with_count[k + 1] / with_count[k];
    if (!(discounts[k] > 0 && discounts[k] <= k)) return kFallbackDiscounts;
  }
  return discounts;
}

// Gives the probabilities of order n, and the backoffs of their contexts.
void Estimator::Interpolate(int n, const PageVector<float>& shorter,
                            PageVector<float>* probabilities,
                            PageVector<float>* backoffs) {
  const PageVector<CountedNgram>& ngrams = counts_[n];
  const std::array<double, 4> discounts = Discounts(n);
  const auto kept_count = [&](size_t i) {
    const uint32_t count = AdjustedCount(n, i);
    return IsPruned(n, i) ? 0 : count - discounts[std::min(count, 3u)];
  };
  struct Sums {
    double total, kept;
  };
  PageVector<Sums> sums;
  sums.Grow(shorter.size());
  for (size_t i = 0; i < ngrams.size(); ++i) {
    Sums& context = sums[ngrams[i].context];
    context.total += AdjustedCount(n, i);
    context.kept += kept_count(i);
  }
  for (const Sums& context : sums) {
    backoffs->push_back(context.total > 0 ? 1 - context.kept / context.total
                                          : 1);
  }
  for (size_t i = 0; i < ngrams.size(); ++i) {
    const CountedNgram& ngram = ngrams[i];
    probabilities->push_back(kept_count(i) / sums[ngram.context].total +
                             (*backoffs)[ngram.context] *
                                 shorter[ngram.suffix]);
  }
}

void Estimator::Emit(int n, const PageVector<float>& probabilities,
                     const PageVector<float>& backoffs) {
  for (size_t i = 0; i < probabilities.size(); ++i) {
    if (IsPruned(n, i)) continue;
    NgramScores scores = {std::min(LogOf(probabilities[i]), 0.f),
                          n < order() ? LogOf(backoffs[i]) : 0};
    if (n == 1) {
      if (i == kSentenceStart) scores.log_prob = kLowestLogProb;
      kept_numbers_[i] = builder_.AddWord(words_.Spelling(i), scores);
      continue;
    }
    uint32_t words[kMaxOrder];
    uint32_t index = i;
    for (int k = n; k > 1; --k) {
      words[k - 1] = kept_numbers_[counts_[k][index].word];
      index = counts_[k][index].context;
    }
    words[0] = kept_numbers_[index];
    builder_.AddNgram(words, n, scores);
  }
}

Status Estimator::Finish(uint64_t* bytes) {
  EndWord();
  EndSentence();
  counts_.Finish();
  words_.EndLookups();
  if (counts_[1][kSentenceEnd].count == 0)
    return InvalidArgument("there are no words in it");
  size_t kept_words = 0;
  for (size_t i = 0; i < words_.size(); ++i) kept_words += !IsPruned(1, i);
  if (kept_words == kFirstPlainWord)
    return InvalidArgument("pruning leaves no word");
  kept_numbers_.resize(words_.size());

  // Order 0 has one entry, which every unigram has as its context and suffix.
  std::array<PageVector<float>, kMaxOrder + 1> probabilities;
  probabilities[0].push_back(1.0 / (kept_words - 1));
  for (int n = 1; n <= order() + 1; ++n) {
    PageVector<float> backoffs;
    if (n <= order())
      Interpolate(n, probabilities[n - 1], &probabilities[n], &backoffs);
    if (n > 1) Emit(n - 1, probabilities[n - 1], backoffs);
    probabilities[n - 1].Free();
  }
  for (int n = 1; n <= order(); ++n) counts_[n].Free();
  words_ = {};
  return builder_.Plan(order(), bytes);
}

}  // namespace tf_ctc::ngram
