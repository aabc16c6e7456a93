// Turns the probabilities that phrases end in single frames into hits.
#ifndef CC_SPOTTER_HIT_LIST_H_
#define CC_SPOTTER_HIT_LIST_H_

#include <cstdint>
#include <vector>

#include "cc/spotter/spotter.h"

namespace tf_ctc::spotter {

// Endings of one phrase that overlap are one occurrence with uncertain times.
// Their probabilities add up, and the likeliest gives the times.
class HitList {
 public:
  struct Ending {
    int32_t start, end;
    float probability;
    float letters;
  };

  HitList(size_t phrases, float min_confidence)
      : open_(phrases), min_confidence_(min_confidence) {}

  // The ends must not decrease from call to call.
  void Add(int32_t phrase, const Ending& ending);

  // Gives the hits in time order.
  std::vector<Hit> Finish();

 private:
  struct Occurrence {
    Ending likeliest = {};
    float probability = 0;
  };

  void Close(int32_t phrase);

  std::vector<Occurrence> open_;  // By phrase.
  const float min_confidence_;
  std::vector<Hit> hits_;
};

}  // namespace tf_ctc::spotter

#endif  // CC_SPOTTER_HIT_LIST_H_
