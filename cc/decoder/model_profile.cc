#include "cc/decoder/model_profile.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "cc/tokenizer/alphabet.h"

namespace tf_ctc::decoder {
namespace {

constexpr size_t kCommonMarks = 4;
// Digits are up to a twentieth of an encyclopaedia, and a third of most forms.
constexpr double kMostDigitsInProse = 0.1;

double Entropy(const std::vector<double>& weights) {
  double total = 0, sum = 0;
  for (const double weight : weights) {
    total += weight;
    if (weight > 0) sum += weight * std::log(weight);
  }
  return total > 0 ? std::log(total) - sum / total : 0;
}

}  // namespace

ModelProfile::ModelProfile(const ngram::NgramModel& model) {
  std::vector<double> words, characters;
  double cased[3] = {}, turkic = 0, digits = 0;
  model.ForEachWord([&](std::string_view text, uint32_t word) {
    const double share = words.emplace_back(model.UnigramProbability(word));
    if (text.empty() || IsName(text)) return;
    const std::vector<Letter> letters = LettersOf(text);
    for (const Letter& letter : letters) {
      characters.resize(std::max<size_t>(characters.size(), letter.lower + 1));
      characters[letter.lower] += share;
      cased[int(letter.casing)] += share;
      if (letter.is_digit) digits += share;
      if (letter.code == kDotlessI || letter.code == kDottedCapitalI)
        turkic += share;
    }
    if (letters.back().kind == LetterKind::kPunctuation &&
        letters.back().lower != '\'')
      punctuated_share += share;
    if (letters.size() == 1 && letters[0].kind == LetterKind::kPunctuation &&
        letters[0].lower != '\'')
      common_marks.push_back(word);
  });
  std::stable_sort(
      common_marks.begin(), common_marks.end(), [&](uint32_t a, uint32_t b) {
        return model.UnigramProbability(a) > model.UnigramProbability(b);
      });
  common_marks.resize(std::min(common_marks.size(), kCommonMarks));
  word_entropy = Entropy(words);
  character_entropy = Entropy(characters);
  has_both_cases = std::min(cased[int(Casing::kLower)],
                            cased[int(Casing::kUpper)]) >= kLeastShare;
  is_of_prose = digits <= kMostDigitsInProse * (cased[0] + cased[1] + cased[2]);
  is_turkic = turkic >= kLeastShare;
  if (words.empty()) return;
  const auto middle = words.begin() + words.size() / 2;
  std::nth_element(words.begin(), middle, words.end());
  median_log_prob = std::log(*middle);
  lowest_log_prob = std::log(*std::min_element(words.begin(), middle + 1));
}

}  // namespace tf_ctc::decoder
