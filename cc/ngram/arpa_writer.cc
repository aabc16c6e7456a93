#include "cc/ngram/arpa_writer.h"

#include <algorithm>
#include <cmath>

namespace tf_ctc::ngram {
namespace {

constexpr size_t kPieceBytes = 1 << 20;

// It does not use printf, which follows the locale.
void AppendLog10(float natural_log, std::string* text) {
  constexpr int64_t kScale = 10'000'000;
  const int64_t scaled =
      std::llround(std::fmin(std::abs(natural_log) / kLn10, 1e4) * kScale);
  if (natural_log < 0 && scaled > 0) *text += '-';
  *text += std::to_string(scaled / kScale);
  std::string fraction = std::to_string(kScale + scaled % kScale);
  fraction[0] = '.';
  text->append(fraction, 0, fraction.find_last_not_of(".0") + 1);
}

}  // namespace

void ArpaWriter::AppendCounts(std::string* text) const {
  const size_t words = model_.word_count() - !model_.scores_sentence_end();
  *text += "\\data\\\nngram 1=" + std::to_string(words) + "\n";
  for (int n = 2; n <= model_.order(); ++n) {
    *text += "ngram " + std::to_string(n) + "=" +
             std::to_string(model_.count(n)) + "\n";
  }
}

void ArpaWriter::AppendLine(const NgramLister::Ngram& ngram,
                            std::string* text) const {
  AppendLog10(ngram.scores.log_prob, text);
  for (int i = 0; i < ngram.order; ++i)
    (*text += i == 0 ? '\t' : ' ') += lister_.spellings()[ngram.words[i]];
  if (ngram.order < model_.order())
    AppendLog10(ngram.scores.backoff, &(*text += '\t'));
  *text += '\n';
}

Status ArpaWriter::Next(std::string* text) {
  text->clear();
  if (order_ == 0) AppendCounts(text);
  while (order_ <= model_.order() && text->size() < kPieceBytes) {
    NgramLister::Ngram ngram;
    CTC_RETURN_IF_ERROR(lister_.Next(&ngram));
    while (order_ < ngram.order) {
      *text += ++order_ > model_.order()
                   ? "\n\\end\\\n"
                   : "\n\\" + std::to_string(order_) + "-grams:\n";
    }
    if (order_ <= model_.order()) AppendLine(ngram, text);
  }
  return {};
}

}  // namespace tf_ctc::ngram
