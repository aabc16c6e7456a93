#include "cc/decoder/v1/text_scorer.h"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <utility>

#include "cc/unicode/utf8.h"

namespace tf_ctc::cpu::v1 {
namespace {

uint64_t LowBits(uint32_t count) {
  return count < 64 ? (uint64_t{1} << count) - 1 : ~uint64_t{0};
}

constexpr int kWordCharge = 4;

uint32_t ChargesAt(const TextState& state, uint64_t bytes) {
  if (((state.unknown_bytes | state.stray_bytes) & bytes) == 0) return 0;
  return kWordCharge * __builtin_popcountll(state.unknown_bytes & bytes) +
         __builtin_popcountll(state.stray_bytes & bytes);
}

// Takes the bytes before the first space off `text`, and that space.
std::string_view TakeLetters(std::string_view* text, bool* space_follows) {
  size_t count = 0;
  while (count < text->size() && (*text)[count] != ' ') ++count;
  const std::string_view letters(text->data(), count);
  *space_follows = count < text->size();
  text->remove_prefix(count + *space_follows);
  return letters;
}

}  // namespace

uint64_t TablesHash(size_t classes, bool tokens_are_words,
                    uint64_t model_checksum, uint64_t lexicon_checksum) {
  return Mix(Mix(Mix(classes, tokens_are_words), model_checksum),
             lexicon_checksum);
}

Status CheckHotwords(const std::vector<lm::Hotword>& hotwords,
                     const Spellings& spellings) {
  if (hotwords.empty()) return {};
  std::bitset<256> spelled;
  for (const std::string_view spelling : spellings) {
    for (const uint8_t byte : spelling) spelled[byte] = true;
  }
  for (size_t i = 0; i < hotwords.size(); ++i) {
    CTC_RETURN_IF_ERROR(lm::CheckBoost(hotwords[i].boost));
    bool possible = true;
    int words = 0;
    ForEachWord(hotwords[i].phrase, [&](std::string_view word) {
      possible &= words++ == 0 || spelled[' '];
      for (const uint8_t byte : word) possible &= spelled[byte];
    });
    if (!possible) {
      return InvalidArgument("hotword ", i,
                             " has a character that no token spells");
    }
  }
  return {};
}

TextScorer::TextScorer(ScorerParts parts)
    : parts_(std::move(parts)),
      active_(parts_.model || parts_.lexicon || !hotwords().empty() ||
              parts_.weights.word_bonus != 0),
      model_reads_letters_(parts_.model && !parts_.tokens_are_words),
      model_reads_tokens_(parts_.model && parts_.tokens_are_words) {
  size_t bytes = 0;
  size_t words = 1;
  for (const std::string_view spelling : parts_.spellings) {
    spellings_hash_ = HashBytes(spelling, spellings_hash_);
    bytes = std::max(bytes, spelling.size());
    if (spelling.size() > 2) {
      words = std::max<size_t>(
          words, 1 + std::count(spelling.begin() + 1, spelling.end(), ' '));
    }
  }
  token_gain_ = words * std::max(parts_.weights.word_bonus, 0.0) +
                (bytes + 1) * double{hotwords().largest_boost()};
}

uint64_t TextScorer::tables_hash() const {
  return TablesHash(parts_.spellings.size(), parts_.tokens_are_words,
                    parts_.model ? parts_.model->checksum() : 0,
                    parts_.lexicon ? parts_.lexicon->checksum() : 0);
}

TextState TextScorer::Start() const {
  TextState state = {};
  if (parts_.model) state.context = parts_.model->Start();
  ForgetUnfinishedHotwords(&state);
  return state;
}

void TextScorer::ForgetUnfinishedHotwords(TextState* state) const {
  state->hotword_node =
      state->in_word ? kRootNode : hotwords().Next(kRootNode, ' ');
}

bool TextScorer::Advance(int32_t token, TextState* state) const {
  state->recent_tokens = state->recent_tokens << 16 ^ token;
  std::string_view text = parts_.spellings[token];
  std::string_view model_text;
  if (parts_.model) model_text = parts_.model_spellings[token];
  bool unknown = false;
  if (model_reads_tokens_ && !model_text.empty()) {
    unknown = ScoreWord(parts_.model->Find(model_text), state);
    ++state->words;
  }
  // The two spellings have their spaces in the same order.
  for (bool space = true, unused; space && !text.empty();) {
    const std::string_view letters = TakeLetters(&text, &space);
    const std::string_view model_letters = TakeLetters(&model_text, &unused);
    if (!letters.empty()) {
      if (!AddLetters(letters, std::exchange(unknown, false), state)) {
        return false;
      }
      if (model_reads_letters_) LookAhead(model_letters, state);
    }
    if (space && !EndWord(state)) return false;
  }
  return true;
}

bool TextScorer::AddLetters(std::string_view letters, bool unknown,
                            TextState* state) const {
  if (parts_.lexicon) {
    state->lexicon_node =
        parts_.lexicon->trie().Walk(state->lexicon_node, letters);
    if (state->lexicon_node == kAbsent) return false;
  }
  state->words += !state->in_word && !model_reads_tokens_;
  state->in_word = true;
  for (const char byte : letters) {
    state->text_hash = Mix(state->text_hash, byte);
    MatchHotwords(byte, std::exchange(unknown, false), state);
  }
  return true;
}

void TextScorer::LookAhead(std::string_view letters, TextState* state) const {
  const Trie& trie = parts_.model->trie();
  uint32_t node = state->model_node;
  uint32_t strays = 0;
  for (size_t i = 0; i < letters.size(); ++i) {
    node = trie.Child(node, letters[i]);
    const bool ends_letter =
        i + 1 == letters.size() || !IsContinuationByte(letters[i + 1]);
    strays += node == kAbsent && ends_letter;
  }
  state->model_node = node;
  state->charges += strays;
  if (!hotwords().empty()) state->stray_bytes |= LowBits(strays);
  state->look_ahead =
      node < trie.size() ? trie[node].best : parts_.model->unknown_log_prob();
}

bool TextScorer::EndWord(TextState* state) const {
  if (!state->in_word) return true;
  const bool allowed = !parts_.lexicon || parts_.lexicon->trie().WordAt(
                                              state->lexicon_node) != kAbsent;
  const bool unknown =
      allowed && model_reads_letters_ &&
      ScoreWord(parts_.model->WordAt(state->model_node), state);
  state->in_word = false;
  state->look_ahead = 0;
  state->model_node = state->lexicon_node = kRootNode;
  state->text_hash = Mix(state->text_hash, ' ');
  MatchHotwords(' ', unknown, state);
  return allowed;
}

// Returns whether the word is unknown.
bool TextScorer::ScoreWord(uint32_t word, TextState* state) const {
  state->log_prob += parts_.model->Advance(word, &state->context);
  if (word == lm::kUnknownWord) state->charges += kWordCharge;
  return word == lm::kUnknownWord;
}

void TextScorer::MatchHotwords(char byte, bool unknown,
                               TextState* state) const {
  if (hotwords().empty()) return;
  state->hotword_node = hotwords().Next(state->hotword_node, byte);
  const Hotwords::Match& match = hotwords()[state->hotword_node];
  state->boost += match.boost;
  state->unknown_bytes = state->unknown_bytes << 1 | unknown;
  state->stray_bytes <<= 1;
  const uint64_t covered = LowBits(match.finished_length);
  state->charges -= ChargesAt(*state, covered);
  state->unknown_bytes &= ~covered;
  state->stray_bytes &= ~covered;
}

bool TextScorer::AdvancesHotword(const TextState& state, int32_t token) const {
  if (hotwords().empty()) return false;
  uint32_t node = state.hotword_node;
  bool in_word = state.in_word;
  float boost = 0;
  for (const char byte : parts_.spellings[token]) {
    if (!std::exchange(in_word, byte != ' ') && byte == ' ') continue;
    node = hotwords().Next(node, byte);
    boost += hotwords()[node].boost;
  }
  return boost + hotwords()[node].credit >
         hotwords()[state.hotword_node].credit;
}

bool TextScorer::End(TextState* state) const {
  const bool allowed = EndWord(state);
  state->hotword_node = kRootNode;
  if (parts_.model) state->log_prob += parts_.model->End(state->context);
  return allowed;
}

double TextScorer::Bias(const TextState& state) const {
  const Hotwords::Match& match = hotwords()[state.hotword_node];
  double charges = state.charges;
  if (match.unfinished_length > 0) {
    charges -= ChargesAt(state, LowBits(match.unfinished_length));
  } else if (state.model_node == kAbsent) {
    charges += kWordCharge;
  }
  const lm::Weights& weights = parts_.weights;
  return weights.lm_weight * (state.log_prob + state.look_ahead) +
         weights.word_bonus * state.words -
         weights.unknown_penalty * charges / kWordCharge +
         (state.boost + match.credit);
}

// This takes no word's probability to be above 1.
double TextScorer::Ceiling(const TextState& state) const {
  const double charges = state.charges - ChargesAt(state, ~uint64_t{0});
  const lm::Weights& weights = parts_.weights;
  return weights.lm_weight * state.log_prob + weights.word_bonus * state.words -
         weights.unknown_penalty * charges / kWordCharge + state.boost +
         token_gain_;
}

uint64_t TextScorer::FutureKey(const TextState& state) const {
  const auto pair = [](uint64_t a, uint32_t b) { return a << 32 | b; };
  uint64_t key = Mix(Mix(state.in_word, state.recent_tokens),
                     pair(state.model_node, state.lexicon_node));
  if (!hotwords().empty()) key = Mix(key, state.hotword_node);
  for (int i = 0; parts_.model && i + 1 < parts_.model->order(); ++i) {
    key = Mix(key, state.context[i]);
  }
  return key;
}

}  // namespace tf_ctc::cpu::v1
