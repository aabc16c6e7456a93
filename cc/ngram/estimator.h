// Estimates a model from text, by interpolated modified Kneser-Ney smoothing.
#ifndef CC_NGRAM_ESTIMATOR_H_
#define CC_NGRAM_ESTIMATOR_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cc/ngram/ngram_builder.h"
#include "cc/ngram/ngram_counts.h"
#include "cc/ngram/word_index.h"

namespace tf_ctc::ngram {

// The method is that of Chen and Goodman (1998), with the conventions of
// KenLM's lmplz (Heafield et al., 2013). For a word w after the context h,
//
//   P(w | h) = (a(h w) - D(a(h w))) / total(h) + backoff(h) P(w | shorter h).
//
// The adjusted count a() is the number of different words that come before an
// n-gram. At the highest order, and after <s>, it is the plain count. total(h)
// sums it over w, D is a discount for counts of 1, 2 and more, and backoff(h)
// is the share that discounts and pruning have taken. Below the unigrams, every
// word is equally likely.
class Estimator : public ModelSource {
 public:
  // N-grams of order n that occur at most `prune[n - 1]` times are dropped.
  // There is one limit for each order, and none is below the one before it.
  // `vocabulary` is stored with the model as it is.
  Estimator(std::vector<uint64_t> prune, ModelUnit unit,
            std::string_view vocabulary);

  // Takes text with a sentence on each line. A piece must not end inside a
  // character. Empty lines, and the words <s> and </s>, are skipped.
  Status Feed(std::string_view text) override;

  Status Finish(uint64_t* bytes) override;

 private:
  void AddWord(std::string_view word);
  void EndWord();
  void EndSentence();

  int order() const { return prune_.size(); }
  uint32_t AdjustedCount(int order, size_t index);
  bool IsPruned(int order, size_t index);
  std::array<double, 4> Discounts(int order);
  void Interpolate(int order, const PageVector<float>& shorter,
                   PageVector<float>* probabilities,
                   PageVector<float>* backoffs);
  void Emit(int order, const PageVector<float>& probabilities,
            const PageVector<float>& backoffs);

  const std::vector<uint64_t> prune_;
  const ModelUnit unit_;
  WordIndex words_;
  NgramCounts counts_;
  std::string unfinished_word_;
  bool in_sentence_ = false;
  bool after_space_ = false;
  std::vector<uint32_t> kept_numbers_;  // Each word's number in the model.
};

}  // namespace tf_ctc::ngram

#endif  // CC_NGRAM_ESTIMATOR_H_
