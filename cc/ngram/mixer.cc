#include "cc/ngram/mixer.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "cc/unicode/words.h"

namespace tf_ctc::ngram {
namespace {

constexpr int kFittingRounds = 100;
// A text that one part was made from would otherwise switch the others off.
constexpr double kLeastFittedWeight = 0.01;
// Rounding can leave a context less than no probability for the other words.
constexpr double kLeastRest = 1e-7;

bool IsLineEnd(char byte) { return byte == '\n'; }

float LogOf(double probability) {
  return std::max<double>(std::log(probability), kLowestLogProb);
}

}  // namespace

double Mixer::Entry::Backoff() const {
  return std::max(1 - listed, kLeastRest) /
         std::max(1 - listed_in_shorter, kLeastRest);
}

Mixer::Mixer(const std::vector<Part>& parts) {
  for (const Part& part : parts) {
    const NgramModel& model = *part.model;
    order_ = std::max(order_, model.order());
    if (unit_ == ModelUnit::kUnknown && model.origin().unit != unit_) {
      unit_ = model.origin().unit;
      builder_.SetOrigin({unit_, false, {}}, model.vocabulary());
    }
    Source& source = parts_.emplace_back(Source{part, {}, {}});
    source.mixed_words = {kUnknownWord, kSentenceStart, kSentenceEnd};
    source.mixed_words.resize(std::max<size_t>(model.word_count(), 3));
    model.ForEachWord([&](std::string_view text, uint32_t word) {
      const std::string changed =
          IsName(text) ? std::string(text) : ChangeCase(text, part.letter_case);
      const uint32_t known = words_.Find(HashBytes(changed));
      source.mixed_words[word] = known == kAbsent ? words_.Add(changed) : known;
    });
  }
  for (Source& part : parts_) {
    part.own_words.assign(words_.size(), kAbsent);
    for (uint32_t word = part.mixed_words.size(); word-- > 0;)
      part.own_words[part.mixed_words[word]] = word;
    if (!part.model->scores_sentence_end())
      part.own_words[kSentenceEnd] = kAbsent;
  }
}

double Mixer::ProbabilityIn(const Source& part, const uint32_t* words,
                            int order) const {
  const uint32_t last = part.own_words[words[order - 1]];
  if (last == kAbsent) return 0;
  Context context;
  context.fill(kAbsent);
  for (int i = 0; i + 1 < order; ++i) {
    const uint32_t word = part.own_words[words[order - 2 - i]];
    context[i] = word == kAbsent ? kUnknownWord : word;
  }
  return std::exp(part.model->Score(last, context));
}

// The backoffs below `order` must be final.
double Mixer::MixedProbability(const uint32_t* words, int order) const {
  const auto found = entries_[order].find(KeyOf(words, order));
  if (found != entries_[order].end()) return found->second.probability;
  if (order == 1) return 0;
  const auto context = entries_[order - 1].find(KeyOf(words, order - 1));
  return (context == entries_[order - 1].end() ? 1
                                               : context->second.Backoff()) *
         MixedProbability(words + 1, order - 1);
}

void Mixer::Add(const uint32_t* words, int order) {
  const auto [entry, is_new] = entries_[order].try_emplace(KeyOf(words, order));
  if (!is_new) return;
  for (const Source& part : parts_)
    entry->second.probability +=
        part.weight * ProbabilityIn(part, words, order);
  if (order == 1) return;
  const auto context = entries_[order - 1].find(KeyOf(words, order - 1));
  if (context == entries_[order - 1].end()) return;
  context->second.listed += entry->second.probability;
  context->second.listed_in_shorter += MixedProbability(words + 1, order - 1);
}

Status Mixer::Feed(std::string_view lines) {
  was_fed_ = true;
  ForEachWord<IsLineEnd>(lines, [&](std::string_view line) {
    std::vector<uint32_t> sentence = {kSentenceStart};
    ForEachModelWord(line, unit_, [&](std::string_view text) {
      uint32_t word = words_.Find(HashBytes(text));
      for (const auto change : {LetterCase::kLower, LetterCase::kUpper}) {
        if (word == kAbsent)
          word = words_.Find(HashBytes(ChangeCase(text, change)));
      }
      sentence.push_back(word == kAbsent ? kUnknownWord : word);
    });
    // A word that all parts lack says nothing about their weights.
    for (size_t end = 2; end <= sentence.size(); ++end) {
      if (sentence[end - 1] == kUnknownWord) continue;
      const int order = std::min<size_t>(order_, end);
      for (const Source& part : parts_)
        observed_.push_back(ProbabilityIn(part, &sentence[end - order], order));
    }
  });
  return {};
}

// This is expectation maximisation.
Status Mixer::FitWeights() {
  if (observed_.empty())
    return InvalidArgument("the text has no word of any of the models");
  const size_t count = parts_.size();
  for (int round = 0; round < kFittingRounds; ++round) {
    std::vector<double> shares(count);
    for (size_t first = 0; first < observed_.size(); first += count) {
      double sum = 1e-300;
      for (size_t i = 0; i < count; ++i)
        sum += parts_[i].weight * observed_[first + i];
      for (size_t i = 0; i < count; ++i)
        shares[i] += parts_[i].weight * observed_[first + i] / sum;
    }
    for (size_t i = 0; i < count; ++i)
      parts_[i].weight =
          std::max(shares[i] * count / observed_.size(), kLeastFittedWeight);
  }
  return {};
}

Status Mixer::Finish(uint64_t* bytes) {
  if (was_fed_) CTC_RETURN_IF_ERROR(FitWeights());
  double total = 0;
  for (const Source& part : parts_) total += part.weight;
  std::vector<NgramLister> listers;
  for (Source& part : parts_) {
    part.weight /= total;
    listers.emplace_back(*part.model);
  }
  // An n-gram's backoff is known only once the next order has been added, so
  // the words of each order are kept until the end.
  std::vector<NgramLister::Ngram> next(parts_.size());
  std::vector<uint32_t> listed[kMaxOrder + 1];
  for (int order = 1; order <= order_; ++order) {
    for (size_t i = 0; i < parts_.size(); ++i) {
      if (order > parts_[i].model->order()) continue;
      while (next[i].order <= order) {
        Words words = next[i].words;
        const size_t before = entries_[order].size();
        for (int n = 0; n < next[i].order; ++n)
          words[n] = parts_[i].mixed_words[words[n]];
        if (next[i].order == order) Add(words.data(), order);
        if (entries_[order].size() > before)
          listed[order].insert(listed[order].end(), &words[0],
                               &words[0] + order);
        if (const Status status = listers[i].Next(&next[i]); !status.ok())
          return InvalidArgument("model ", i,
                                 " cannot be mixed: ", status.message);
      }
    }
  }
  std::vector<uint32_t> built_words(words_.size(), kUnknownWord);
  for (int order = 1; order <= order_; ++order) {
    for (size_t at = 0; at < listed[order].size(); at += order) {
      uint32_t* const words = &listed[order][at];
      const Entry& entry = entries_[order][KeyOf(words, order)];
      const NgramScores scores = {LogOf(entry.probability),
                                  LogOf(entry.Backoff())};
      if (order == 1) {
        built_words[*words] = builder_.AddWord(words_.Spelling(*words), scores);
        continue;
      }
      for (int n = 0; n < order; ++n) words[n] = built_words[words[n]];
      builder_.AddNgram(words, order, scores);
    }
    entries_[order] = {};
  }
  return builder_.Plan(order_, bytes);
}

}  // namespace tf_ctc::ngram
