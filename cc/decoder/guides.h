// All that steers a text search besides the frames: the language model, the
// lexicon, the hotwords, the pattern, and their weights.
#ifndef CC_DECODER_GUIDES_H_
#define CC_DECODER_GUIDES_H_

#include <string>
#include <vector>

#include "cc/decoder/confidence.h"
#include "cc/decoder/hotword_set.h"
#include "cc/decoder/lexicon.h"
#include "cc/decoder/pattern.h"
#include "cc/decoder/score_constants.h"
#include "cc/decoder/token_texts.h"
#include "cc/decoder/word_model.h"

namespace tf_ctc::decoder {

struct Weights {
  float lm_weight = 0;
  float word_bonus = 0;       // Nats for each word.
  float unknown_penalty = 0;  // Nats off for each word that the model lacks.
};

// It owns nothing. Only `tokens` and `hotwords` are required.
struct Guides {
  bool pronounces() const { return lexicon && lexicon->is_pronouncing(); }
  int context_words() const { return model ? model->order() - 1 : 0; }

  const TokenTexts* tokens = nullptr;
  const HotwordSet* hotwords = nullptr;
  const ngram::NgramModel* model = nullptr;
  // Without a model, the unit is unknown.
  ngram::ModelUnit unit = ngram::ModelUnit::kUnknown;
  const ModelProfile* profile = nullptr;  // Any model needs it.
  const WordModel* word_model = nullptr;  // A model of words needs it.
  // For a model of tokens, this has the model's word for each class. For one of
  // characters, it has the word for a space. An empty word is skipped.
  const std::vector<std::string>* unit_words = nullptr;
  const Lexicon* lexicon = nullptr;
  const Pattern* pattern = nullptr;
  Weights weights;
  ScoreConstants constants = {};
  Calibration calibration = {};
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_GUIDES_H_
