// What a language model, a lexicon and hotwords add to a text's score, token by
// token. docs/text-decoding.md defines that score.
//
//   TextState state = scorer.Start();
//   for (int32_t token : tokens) scorer.Advance(token, &state);
//   scorer.End(&state);
//   if (!state.readings.empty()) bias = scorer.Bias(state.readings[0]);
#ifndef CC_DECODER_SCORER_H_
#define CC_DECODER_SCORER_H_

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "cc/core/status.h"
#include "cc/decoder/confidence.h"
#include "cc/decoder/hotword_set.h"
#include "cc/decoder/lexicon.h"
#include "cc/decoder/pattern.h"
#include "cc/decoder/score_constants.h"
#include "cc/decoder/text_state.h"
#include "cc/decoder/token_texts.h"

namespace tf_ctc::decoder {

// Beyond this, a weight would cost the acoustic scores their precision.
inline constexpr double kLargestWeight = 1e6;

struct Weights {
  float lm_weight = 0;
  float word_bonus = 0;       // Nats for each word.
  float unknown_penalty = 0;  // Nats off for each word that the model lacks.
};

Status CheckWeights(const Weights& weights);
Status CheckBoost(double boost);

// The scorer keeps these pointers. Only `tokens` is required.
struct Guides {
  const TokenTexts* tokens = nullptr;
  const ngram::NgramModel* model = nullptr;
  ngram::ModelUnit unit =
      ngram::ModelUnit::kUnknown;         // It stays so without a model.
  const ModelProfile* profile = nullptr;  // Any model needs it.
  const WordModel* word_model = nullptr;  // A model of words needs it.
  // For a model of tokens, each class's word. For one of characters, the word
  // for a space. An empty word is skipped.
  const std::vector<std::string>* unit_words = nullptr;
  const Lexicon* lexicon = nullptr;
  const Pattern* pattern = nullptr;
  Weights weights;
  ScoreConstants constants = {};
  Calibration calibration = {};
};

// The words that a pronouncing lexicon has read. A search does not keep them,
// but finds them afterwards by going over its tokens again.
struct WordTrace {
  struct Entry {
    int32_t previous;
    std::string_view word;
    int64_t end;      // The number of tokens up to the word's last.
    Reading reading;  // Right after the word.
  };

  int64_t tokens = 0;
  std::vector<Entry> entries;
};

class Scorer {
 public:
  Scorer(const Guides& guides, const HotwordSet& hotwords);

  const Guides& guides() const { return guides_; }
  const TokenTexts& tokens() const { return *guides_.tokens; }
  const HotwordSet& hotwords() const { return hotwords_; }
  const Pattern* pattern() const { return guides_.pattern; }
  bool pronounces() const {
    return guides_.lexicon && guides_.lexicon->is_pronouncing();
  }

  // Whether any text scores other than 0.
  bool active() const {
    return guides_.model || guides_.lexicon || !hotwords_.empty() ||
           guides_.weights.word_bonus != 0;
  }

  TextState Start() const;

  // A text that goes on from a reading's finished words, as after a space.
  TextState Continue(Reading reading) const;

  void Advance(int32_t token, TextState* state,
               WordTrace* trace = nullptr) const;

  // Whether a token's leading space can be taken on its own, with AddSpace.
  // Advance then gives the same state as without that.
  bool shares_spaces() const {
    return word_model_ && !pronounces() && !pattern();
  }
  void AddSpace(TextState* state) const;

  // Ends the last word and the sentence, after which Bias is exact.
  void End(TextState* state) const;

  // Whether the lexicon lets End keep a reading.
  bool CanEnd(const Reading& reading) const {
    return !guides_.lexicon || !reading.word.has_begun ||
           reading.word.is_in_lexicon;
  }

  // The score to add, with estimates for an unfinished word and hotword.
  double Bias(const Reading& reading) const;

  // After one more token, the bias is at most the sum of these two.
  double SettledBias(const Reading& reading) const {
    return BiasWith(std::max(reading.foreign_lead, 0.0), reading);
  }
  double MostGain(int32_t token) const;

  // Whether the token, after any leading space, only adds letters to a word, so
  // that the much tighter bounds below hold. They are on Bias itself.
  bool AddsOnlyLetters(int32_t token) const {
    return tokens()[token].plain_letters >= 0 && shares_spaces() &&
           hotwords_.empty();
  }
  double MostGainInsideWord(int32_t token) const {
    return tokens()[token].plain_letters * credit_ * guides_.weights.lm_weight;
  }
  // What the token adds to `modelled` as a word's start, with the estimate for
  // that word. It is -inf if the lexicon has no such word.
  double TermAfterSpace(int32_t token) const;
  // It holds for a reading with this `foreign_lead`, before or after the space.
  double MostGainAfterSpace(double term, double foreign_lead) const {
    if (term == -std::numeric_limits<double>::infinity()) return term;
    const double cost = guides_.constants.switch_cost;
    const double gain = std::max(
        {term + std::max(foreign_lead - cost, 0.0), foreign_lead, -cost});
    return guides_.weights.word_bonus +
           guides_.weights.lm_weight * (gain - std::max(foreign_lead, 0.0));
  }

  // Equal for states whose biases change alike from here on, and whose texts
  // end in the same few bytes.
  uint64_t RecombinationKey(const TextState& state) const;

  // Finds the place in this scorer's hotwords of a state that other hotwords
  // have led to. `ending` is the text's end, or all of it if `is_whole`.
  void RematchHotwords(std::string_view ending, bool is_whole,
                       TextState* state) const;

  // Sorts the readings, and drops those that are unlikely to become the best.
  void Rank(TextState* state) const {
    if (state->readings.size() > 1) RankSeveral(state);
  }

 private:
  int ContextWords() const {
    return guides_.model ? guides_.model->order() - 1 : 0;
  }
  double BiasWith(double term, const Reading& reading) const {
    const Weights& weights = guides_.weights;
    return weights.lm_weight * (reading.modelled + term) +
           double{weights.word_bonus} * reading.words -
           double{weights.unknown_penalty} * reading.unknown_words +
           reading.boost;
  }
  // An unfinished word counts as the likeliest that it can become. These are
  // its terms if that is a word of the model, and if it is not.
  double TermIfKnown(const Reading::Word& word) const;
  double TermIfUnknown(const Reading::Word& word) const;
  double Estimate(
      const Reading& reading) const;  // Of `modelled`, with that word.
  // A word that the user has listed is no less likely than a rare word of the
  // model, and its spelling costs at most its credits.
  double SpelledIfListed(double spelled, const Reading::Word& word) const {
    return std::max({spelled, -log_word_count_, double{-word.credit}});
  }
  void AllowSwitch(Reading* reading) const;
  void RankSeveral(TextState* state) const;
  // Most tokens are letters that begin or go on with the only reading's word.
  // LengthenWord does for them what AddCharacter would, in fewer steps.
  bool OnlyLengthensWord(const TextState& state, int32_t token) const {
    const TextHead& head = state.head;
    const TokenTexts::Token& text = tokens()[token];
    return word_model_ && !guides_.lexicon && text.plain_letters > 0 &&
           state.readings.size() == 1 && !head.partial_bytes &&
           (head.previous == LetterKind::kSpace ||
            (JoinsNext(head.previous) && !text.starts_with_space));
  }
  void LengthenWord(int32_t token, TextHead* head, Reading* reading) const;
  void AddBytes(std::string_view bytes, TextState* state) const;
  void AddCharacter(Letter letter, TextState* state) const;
  void MatchHotwords(const Letter& letter, LetterKind previous,
                     Reading* reading) const {
    if (hotwords_.empty()) return;
    EmitForMatching(letter, previous, [&](char byte) {
      reading->hotword_node =
          hotwords_.automaton().Next(reading->hotword_node, byte);
      reading->boost += hotwords_[reading->hotword_node].boost;
    });
  }
  double AdvanceModel(uint32_t word, Reading* reading) const;
  void AddModelWord(uint32_t word, Boundary after, Reading* reading) const;

  // These are in scorer_units.cc.
  void ScoreCharacter(const Letter& letter, Reading* reading) const;
  void ScoreToken(int32_t token, Reading* reading) const;
  void ScoreUnit(uint32_t word, LetterKind kind, Reading* reading) const;
  void EndCharacters(Reading* reading) const;

  // These are in scorer_words.cc.
  void AddMark(const Letter& mark, Reading* reading) const;
  void AddLetterToEach(const Letter& letter, TextState* state) const;
  void BeginWord(const Letter& letter, Reading reading,
                 std::vector<Reading>* readings) const;
  bool AddLetter(const Letter& letter, uint32_t lexicon_code,
                 Reading* reading) const;
  void SpellMarks(const TextHead& head, Reading* reading) const;
  void CreditMarks(const TextHead& head, Reading* reading) const;
  void ScoreMarks(const TextHead& head, Reading* reading) const;
  bool EndWord(const TextHead& head, uint32_t next, Reading* reading) const;
  void ScoreWord(const TextHead& head, uint32_t next, Reading* reading) const;
  void Pronounce(int32_t token, TextState* state, WordTrace* trace) const;
  void ScorePronouncedWord(std::string_view word, Reading* reading) const;

  const Guides guides_;
  const HotwordSet& hotwords_;
  const WordModel* const word_model_;  // Null unless the unit is the word.
  const Trie* const word_list_;        // That of a plain lexicon, or null.
  // Without any word boundary, as on licence plates, the text is one entry.
  const bool marks_are_letters_;
  double credit_ =
      0;  // For each character, or for each token of a model of tokens.
  double unknown_lift_ = 0;  // What each <unk> gets beyond the model's score.
  double log_word_count_ = 0;
  bool case_counts_ = false;
  bool is_punctuated_ = false;
  // It stays unknown unless the model is of characters and has a space.
  uint32_t space_word_ = ngram::kUnknownWord;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_SCORER_H_
