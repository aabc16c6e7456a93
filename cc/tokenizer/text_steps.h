// What a tokenizer does to a text before it cuts words into tokens: it takes
// out its added tokens, normalises the rest, and splits that into words.
//
// tf_ctc_ops/numpy/_vocabulary/text_steps.py expresses a tokenizer's own steps
// in the few general ones here, and brings the Unicode data that they need.
#ifndef CC_TOKENIZER_TEXT_STEPS_H_
#define CC_TOKENIZER_TEXT_STEPS_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cc/core/status.h"

namespace tf_ctc {

class TextSteps {
 public:
  struct Part {
    std::string text;
    int32_t id = -1;  // An added token has its class, and no step changes it.
    bool starts_text = true;
  };

  // Appends what becomes of one part's text. The flag is its `starts_text`. A
  // step that drops the start of the text appends an empty part in its place.
  using Step = std::function<void(std::string, bool, std::vector<Part>*)>;

  // Each step is packed strings: its name, and then its arguments.
  Status Build(const std::vector<std::string_view>& steps);

  // No part's text is empty.
  std::vector<Part> Apply(std::string text) const;

 private:
  Step StepOf(std::vector<std::string_view> fields) const;

  std::vector<Step> steps_;
};

}  // namespace tf_ctc

#endif  // CC_TOKENIZER_TEXT_STEPS_H_
