#include "cc/decoder/punctuation_model.h"

#include <cmath>
#include <utility>

namespace tf_ctc::decoder {
namespace {

uint64_t PairOf(uint64_t previous, uint32_t next) {
  return previous << 32 | next;
}

}  // namespace

PunctuationModel::PunctuationModel(const ngram::NgramModel& model,
                                   const ModelProfile& profile)
    : is_punctuated_(profile.punctuated_share >= kLeastShare),
      rare_share_(std::exp(profile.median_log_prob)) {
  model.ForEachWord([&](std::string_view text, uint32_t word) {
    const double share = model.UnigramProbability(word);
    const std::vector<Letter> letters = LettersOf(text);
    uint32_t previous = kSpace;
    const auto count = [&](uint32_t next) {
      Symbol& symbol = symbols_[previous];
      double& pair = pair_shares_[PairOf(std::exchange(previous, next), next)];
      symbol.kinds += pair == 0;
      for (double* sum : {&symbol.share, &pair, &total_share_}) *sum += share;
    };
    for (const Letter& letter : letters) {
      if (letter.kind == LetterKind::kPunctuation) {
        count(letter.lower);
      } else if (previous != kLetters) {
        count(kLetters);
      }
    }
    if (Symbol& last = symbols_[previous];
        letters.size() == 1 && share > last.alone) {
      last.alone = share;
      last.word = word;
    }
    count(kSpace);
  });
  bare_[0].log_prob = LogProb(kSpace, kLetters);
  bare_[1].log_prob = LogProb(kLetters, kSpace);
}

uint32_t PunctuationModel::WordOf(uint32_t mark) const {
  const auto found = symbols_.find(mark);
  return found != symbols_.end() &&
                 2 * found->second.alone > found->second.share
             ? found->second.word
             : kAbsent;
}

// This is Witten-Bell smoothing.
double PunctuationModel::LogProb(uint32_t previous, uint32_t next) const {
  const auto value = [](const auto& map, auto key) {
    const auto found = map.find(key);
    return found == map.end() ? decltype(found->second){} : found->second;
  };
  const Symbol context = value(symbols_, previous);
  const double unigram = (value(symbols_, next).share + rare_share_) /
                         (total_share_ + rare_share_);
  const double spare = rare_share_ * std::max(context.kinds, 1.0);
  return std::log(
      (value(pair_shares_, PairOf(previous, next)) + spare * unigram) /
      (context.share + spare));
}

Affix PunctuationModel::ReadMarks(uint32_t before, const uint32_t* marks,
                                  uint32_t count, uint32_t after) const {
  Affix affix;
  uint32_t previous = before;
  for (const uint32_t* mark = marks; mark != marks + count; ++mark) {
    if (Has(*mark) ? WordOf(*mark) != kAbsent : !is_punctuated_) continue;
    affix.hash = ExtendHash(affix.hash, *mark);
    affix.log_prob += LogProb(std::exchange(previous, *mark), *mark);
  }
  if (previous == before)
    return before == after ? affix : bare_[after == kSpace];
  // Marks between two words match no word of the model.
  if (before == kLetters && after == kLetters)
    affix.hash = ExtendHash(affix.hash, after);
  affix.log_prob += LogProb(previous, after);
  return affix;
}

}  // namespace tf_ctc::decoder
