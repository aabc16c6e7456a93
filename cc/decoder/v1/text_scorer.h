// What a language model, a lexicon and hotwords add to a transcript's score,
// token by token.
#ifndef CC_DECODER_V1_TEXT_SCORER_H_
#define CC_DECODER_V1_TEXT_SCORER_H_

#include <cstdint>
#include <optional>

#include "cc/core/status.h"
#include "cc/decoder/v1/hotwords.h"
#include "cc/decoder/lexicon.h"
#include "cc/ngram/ngram_model.h"
#include "cc/decoder/scorer.h"
#include "cc/unicode/words.h"

namespace tf_ctc::cpu::v1 {

// Here the unknown penalty is also charged, at a quarter, for each stray
// letter: one that comes at or after the place where a word stops being the
// start of any known word.
struct ScorerParts {
  Spellings spellings;
  std::optional<lm::NgramModel> model;
  // For the model: each class's spelling in its letter case or, with
  // `tokens_are_words`, the class's word. An empty one is skipped.
  Spellings model_spellings;
  bool tokens_are_words = false;
  std::optional<lm::Lexicon> lexicon;
  const Hotwords* hotwords = nullptr;  // Required, but may be empty.
  lm::Weights weights;
};

// A hash of the tables, and of the number of classes.
uint64_t TablesHash(size_t classes, bool tokens_are_words,
                    uint64_t model_checksum, uint64_t lexicon_checksum);

// Refuses a boost out of range, and a phrase that no tokens could spell.
Status CheckHotwords(const std::vector<lm::Hotword>& hotwords,
                     const Spellings& spellings);

// A plain value without padding, which a stream's state holds as it is.
struct TextState {
  double log_prob;  // The model's, of the finished words.
  double boost;     // Of the finished hotwords.
  uint64_t text_hash;
  uint64_t recent_tokens;  // The last four.
  // A bit for each of the last bytes, set where an unknown word or a stray
  // letter was charged for. A hotword that covers the byte takes the charge
  // back.
  uint64_t unknown_bytes;
  uint64_t stray_bytes;
  lm::Context context;
  float look_ahead;  // The best that the unfinished word can become.
  uint32_t model_node;
  uint32_t lexicon_node;
  uint32_t hotword_node;
  uint32_t words;
  uint32_t charges;  // In quarters of the penalty.
  uint32_t in_word;
};

class TextScorer {
 public:
  // The spellings must be of equal count, if there is a model.
  explicit TextScorer(ScorerParts parts);

  const Spellings& spellings() const { return parts_.spellings; }
  const Hotwords& hotwords() const { return *parts_.hotwords; }

  // Whether any text scores other than 0, and whether some are ruled out.
  bool active() const { return active_; }
  bool restricts() const { return parts_.lexicon.has_value(); }

  // A TextState's numbers refer to these tables and these classes. The first
  // hash covers the tables and the number of classes.
  uint64_t tables_hash() const;
  uint64_t spellings_hash() const { return spellings_hash_; }

  TextState Start() const;

  // False if the lexicon rules the text out.
  bool Advance(int32_t token, TextState* state) const;

  // Whether the token raises what hotwords add to the bias.
  bool AdvancesHotword(const TextState& state, int32_t token) const;

  // Ends the last word and the sentence, after which Bias is exact. False if
  // the lexicon lacks that word.
  bool End(TextState* state) const;

  // For a state that other hotwords have led to.
  void ForgetUnfinishedHotwords(TextState* state) const;

  // The score to add, with estimates for an unfinished word and hotword.
  double Bias(const TextState& state) const;

  // No token takes the state to a higher bias.
  double Ceiling(const TextState& state) const;

  // Equal for states that have the same last tokens, and whose biases change
  // alike from here on.
  uint64_t FutureKey(const TextState& state) const;

 private:
  bool AddLetters(std::string_view letters, bool unknown,
                  TextState* state) const;
  void LookAhead(std::string_view letters, TextState* state) const;
  bool EndWord(TextState* state) const;
  bool ScoreWord(uint32_t word, TextState* state) const;
  void MatchHotwords(char byte, bool unknown, TextState* state) const;

  const ScorerParts parts_;
  const bool active_;
  const bool model_reads_letters_;
  const bool model_reads_tokens_;
  uint64_t spellings_hash_ = 0;
  double token_gain_ = 0;  // The most that bonuses and boosts give one token.
};

}  // namespace tf_ctc::cpu::v1

#endif  // CC_DECODER_V1_TEXT_SCORER_H_
