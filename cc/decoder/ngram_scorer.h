// The rules that hold for an n-gram model of any unit: how a text may start,
// what may follow a mark, and where a foreign passage may begin or end.
#ifndef CC_DECODER_NGRAM_SCORER_H_
#define CC_DECODER_NGRAM_SCORER_H_

#include <algorithm>
#include <cstdint>

#include "cc/decoder/model_scorer.h"

namespace tf_ctc::decoder {

class NgramScorer : public ModelScorer {
 public:
  void Start(Reading* reading) const final;
  void Finish(Reading* reading) const override;
  double credit() const final { return credit_; }

 protected:
  // `entropy` is that of the things which get a credit. `<unk>` is raised to
  // `least_unknown`. `space_word` is kUnknownWord unless spaces are scored.
  NgramScorer(const Guides& guides, double entropy, double least_unknown,
              uint32_t space_word);

  // Scores one of the model's words, after the space that the reading owes.
  void AddModelWord(uint32_t word, Boundary after, Reading* reading) const;

  // Lets a foreign passage begin or end at this point of the text.
  void AllowSwitch(TermSums* sums) const {
    const double code_cost = guides_.constants.code_cost;
    const double language_cost = guides_.constants.language_cost;
    const double gain = std::max({sums->code_lead - code_cost,
                                  sums->language_lead - language_cost, 0.0});
    sums->modelled += gain;
    sums->code_lead = std::max(sums->code_lead - gain, -code_cost);
    sums->language_lead = std::max(sums->language_lead - gain, -language_cost);
  }

  // A passage of codes pays for the letters of each ordinary word, as the word
  // ends. Otherwise it would hide a badly read line of prose from the model,
  // just where that is needed most.
  double TollOf(const Reading::Word& word) const {
    return word.ordinary_letters * guides_.constants.letter_toll;
  }
  // The foreign lead once the unfinished word has paid.
  double ExpectedLead(const Reading& reading) const {
    return std::max(reading.sums.code_lead - TollOf(reading.word),
                    reading.sums.language_lead);
  }

  const ngram::NgramModel& model_;
  const double credit_;
  const double unknown_lift_;  // What each <unk> gets beyond the model's score.
  const uint32_t space_word_;
  // Whether both the model and the tokens tell capitals from small letters.
  const bool case_counts_;

 private:
  double AdvanceModel(uint32_t word, Reading* reading) const;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_NGRAM_SCORER_H_
