// Interpolates backoff models into one.
//
// The mixture has every n-gram of any part, with the probability
//
//   p(w | h) = the sum over the parts i of weight[i] * p_i(w | h).
//
// A part gives 0 to a word that it lacks, and reads one in the context as
// <unk>. The backoffs are then chosen so that each context's probabilities sum
// to 1. Only an n-gram that no part has differs from exact interpolation.
#ifndef CC_NGRAM_MIXER_H_
#define CC_NGRAM_MIXER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "cc/ngram/ngram_builder.h"
#include "cc/ngram/ngram_lister.h"

namespace tf_ctc::ngram {

class Mixer : public ModelSource {
 public:
  struct Part {
    const NgramModel* model;  // It must outlive the mixer.
    double weight;
    LetterCase letter_case;  // Its words are changed to this.
  };

  // The mixture records the unit and the vocabulary of the first part that has
  // them.
  explicit Mixer(const std::vector<Part>& parts);

  // Takes whole lines of text. If there are any, the weights become those that
  // make the text likeliest.
  Status Feed(std::string_view lines) override;
  Status Finish(uint64_t* bytes) override;

 private:
  using Words = NgramLister::Words;

  struct Source : Part {
    std::vector<uint32_t> mixed_words;  // By the part's own number.
    std::vector<uint32_t> own_words;    // By the mixture's number, or kAbsent.
  };

  struct Entry {
    float probability = 0;
    // Over the words that have an n-gram after this one, these sum their
    // probabilities there, and after this one without its first word.
    double listed = 0, listed_in_shorter = 0;

    double Backoff() const;
  };

  double ProbabilityIn(const Source& part, const uint32_t* words,
                       int order) const;
  double MixedProbability(const uint32_t* words, int order) const;
  void Add(const uint32_t* words, int order);
  Status FitWeights();

  std::vector<Source> parts_;
  ModelUnit unit_ = ModelUnit::kUnknown;
  int order_ = 1;
  WordIndex words_;
  bool was_fed_ = false;
  std::vector<float> observed_;  // By word of the text and part.
  std::unordered_map<uint64_t, Entry> entries_[kMaxOrder + 1];  // By order.
};

}  // namespace tf_ctc::ngram

#endif  // CC_NGRAM_MIXER_H_
