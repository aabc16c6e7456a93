// Takes tokens apart into characters, and sums up a reading's score. The rules
// for words are in scorer_words.cc.
#include "cc/decoder/scorer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "cc/decoder/score_constants.h"

namespace tf_ctc::decoder {
namespace {

constexpr size_t kMostReadings = 32;

Status CheckWeight(const char* name, double value, double lowest) {
  if (value >= lowest && value <= kLargestWeight) return {};
  return InvalidArgument(name, " is ", value, ", but must be between ", lowest,
                         " and ", kLargestWeight);
}

// Updates what identifies the text. Repeated spaces count as one.
void NoteBytes(std::string_view bytes, TextHead* head) {
  for (const uint8_t byte : bytes) {
    const bool after_space = (head->recent_bytes & 0xff) == ' ';
    if (byte == ' ' && after_space) continue;
    head->recent_bytes = head->recent_bytes << 8 | byte;
    if (byte != ' ')
      head->text_hash = Mix(head->text_hash, after_space << 8 | byte);
  }
}

uint64_t Pair(uint64_t a, uint32_t b) { return a << 32 | b; }

// The parts are multiplied by unrelated odd numbers and summed, so that the CPU
// can work on all of them at once.
uint64_t ReadingKey(const Reading& reading, int context_words) {
  const Reading::Word& word = reading.word;
  // Off the model's trie, only the last letters of a word bear on what follows.
  const uint64_t letters =
      word.core_node == kAbsent
          ? Pair(word.recent[0] ^ word.recent[2] << 11, word.recent[1])
          : word.core_hash;
  uint64_t context = 0;
  for (int i = 0; i < context_words; ++i)
    context = (context + reading.context[i]) * 0x9e3779b97f4a7c15;
  return context + letters * 0xd6e8feb86659fd93 +
         word.model_node * 0xa0761d6478bd642f +
         word.lexicon_node * 0xe7037ed1a0b428db +
         word.hot_node * 0x8ebc6af09c88c6e3 +
         reading.hotword_node * uint64_t{0x589965cc75374cc3} +
         word.before.hash * 0xbf58476d1ce4e5b9 +
         (word.has_begun + 2 * reading.owes_space) * 0x94d049bb133111eb;
}

}  // namespace

Status CheckWeights(const Weights& weights) {
  CTC_RETURN_IF_ERROR(CheckWeight("lm_weight", weights.lm_weight, 0));
  CTC_RETURN_IF_ERROR(
      CheckWeight("word_bonus", weights.word_bonus, -kLargestWeight));
  return CheckWeight("unknown_penalty", weights.unknown_penalty,
                     -kLargestWeight);
}

Status CheckBoost(double boost) {
  return CheckWeight("a hotword's boost", boost, -kLargestWeight);
}

Scorer::Scorer(const Guides& guides, const HotwordSet& hotwords)
    : guides_(guides),
      hotwords_(hotwords),
      word_model_(guides.unit == ngram::ModelUnit::kWord ? guides.word_model
                                                         : nullptr),
      word_list_(guides.lexicon && !pronounces() ? &guides.lexicon->trie()
                                                 : nullptr),
      marks_are_letters_(word_list_ && !tokens().alphabet().has_space() &&
                         !tokens().alphabet().has_unspaced_script()) {
  if (!guides.model) return;
  if (guides.unit == ngram::ModelUnit::kCharacter)
    space_word_ = guides.model->Find((*guides.unit_words)[0]);
  unknown_lift_ =
      std::max(0.0, (word_model_ ? kLeastUnknownWord : kLeastUnknownUnit) -
                        guides.model->unknown_log_prob());
}

TextState Scorer::Start() const {
  Reading reading = {};
  if (guides_.model) reading.context = guides_.model->Start();
  reading.hotword_node = hotwords_.Start();
  return Continue(reading);
}

TextState Scorer::Continue(Reading reading) const {
  TextHead head = {};
  head.recent_bytes = ' ';
  reading.word = {};
  reading.last_word = -1;
  return {head, {reading}};
}

void Scorer::Advance(int32_t token, TextState* state, WordTrace* trace) const {
  TextHead& head = state->head;
  const std::string_view spelling = tokens().spellings()[token];
  NoteBytes(spelling, &head);
  if (OnlyLengthensWord(*state, token))
    return LengthenWord(token, &head, &state->readings[0]);
  if (!active()) return;
  if (pronounces() || guides_.unit == ngram::ModelUnit::kToken) {
    head.tokens_hash = Mix(head.tokens_hash, token);
  }
  const std::vector<Letter>& letters = tokens()[token].letters;
  if (pronounces()) {
    Pronounce(token, state, trace);
  } else if (letters.empty() || head.partial_bytes) {
    AddBytes(spelling, state);
  } else {
    for (const Letter& letter : letters) AddCharacter(letter, state);
  }
  if (guides_.unit == ngram::ModelUnit::kToken) {
    const bool is_mark =
        !letters.empty() &&
        std::all_of(letters.begin(), letters.end(), [](const Letter& x) {
          return x.kind <= LetterKind::kPunctuation;
        });
    for (Reading& reading : state->readings)
      ScoreUnit((*guides_.unit_words)[token], is_mark, &reading);
  }
}

void Scorer::AddSpace(TextState* state) const {
  NoteBytes(" ", &state->head);
  AddBytes(" ", state);
}

// Holds back the bytes of a character until it is whole, or can no longer be.
void Scorer::AddBytes(std::string_view bytes, TextState* state) const {
  if (bytes == " " && !state->head.partial_bytes)
    return AddCharacter({' ', ' ', LetterKind::kSpace}, state);
  std::string text;
  for (uint32_t held = std::exchange(state->head.partial_bytes, 0); held;
       held >>= 8)
    text += held & 0xff;
  text += bytes;
  for (std::string_view rest = text; !rest.empty();) {
    const Character character = FirstCharacter(rest);
    const uint8_t lead = rest[0];
    const size_t needed = lead < 0xc2   ? 1
                          : lead < 0xe0 ? 2
                          : lead < 0xf0 ? 3
                                        : 4;
    if (rest.size() < needed &&
        std::all_of(rest.begin() + 1, rest.end(), IsContinuationByte)) {
      rest.copy(reinterpret_cast<char*>(&state->head.partial_bytes),
                rest.size());
      return;
    }
    AddCharacter(
        Letter::Of(character.valid ? character.code : kReplacementCharacter),
        state);
    rest.remove_prefix(character.bytes);
  }
}

void Scorer::AddCharacter(Letter letter, TextState* state) const {
  TextHead& head = state->head;
  std::vector<Reading>& readings = state->readings;
  if (letter.kind == LetterKind::kSpace && head.previous == LetterKind::kSpace)
    return;
  for (Reading& reading : readings) {
    MatchHotwords(letter, head.previous, &reading);
    if (guides_.unit == ngram::ModelUnit::kCharacter)
      ScoreCharacter(letter, &reading);
    if (guides_.model && letter.kind != LetterKind::kSpace) {
      reading.other_log_prob +=
          letter.kind == LetterKind::kPunctuation ? kMarkCredit : kLetterCredit;
    }
  }
  if (letter.kind == LetterKind::kPunctuation && !marks_are_letters_) {
    for (Reading& reading : readings) AddMark(letter, &reading);
    if (head.mark_count < TextHead::kMostMarks)
      head.marks[head.mark_count++] = letter.code;
  } else {
    if (letter.kind == LetterKind::kSpace) {
      size_t kept = 0;
      for (Reading& reading : readings) {
        if (EndWord(head, &reading)) readings[kept++] = reading;
      }
      readings.resize(kept);
    } else {
      AddLetterToEach(letter, state);
    }
    std::fill_n(head.marks, std::exchange(head.mark_count, 0), 0);
    head.last_letter = letter.code;
  }
  head.previous = letter.kind;
  Rank(state);
}

void Scorer::ScoreCharacter(const Letter& letter, Reading* reading) const {
  if (letter.kind == LetterKind::kSpace) {
    reading->owes_space = reading->words > 0;
    return;
  }
  std::string text;
  AppendCharacter(letter.code, &text);
  const bool is_mark = letter.kind == LetterKind::kPunctuation;
  if (is_mark && guides_.model->Find(text) == ngram::kUnknownWord) {
    const uint32_t narrow = letter.code - kFullWidthOffset;
    if (narrow < '!' || narrow > '~') return;
    text.assign(1, narrow);
    if (guides_.model->Find(text) == ngram::kUnknownWord) return;
    reading->other_log_prob += kFullWidthMark;
  }
  if (std::exchange(reading->owes_space, false)) {
    ScoreUnit((*guides_.unit_words)[0], true, reading);
    reading->other_log_prob += kSpaceCredit;
  }
  ScoreUnit(text, is_mark, reading);
}

void Scorer::AddModelWord(uint32_t word, Reading* reading) const {
  int order = 0;
  reading->log_prob += guides_.model->Advance(word, &reading->context, &order);
  reading->spent_context = std::max(ContextWords() - order, 0);
}

// Scores a character or a token, as written or else in the other letter case.
void Scorer::ScoreUnit(std::string_view text, bool is_mark,
                       Reading* reading) const {
  if (text.empty()) return;
  uint32_t word = guides_.model->Find(text);
  for (const auto change : {LetterCase::kLower, LetterCase::kUpper}) {
    if (word == ngram::kUnknownWord && !is_mark)
      word = guides_.model->Find(ChangeCase(text, change));
  }
  if (word == ngram::kUnknownWord && is_mark) return;
  if (space_word_ != ngram::kUnknownWord &&
      reading->context[0] == ngram::kSentenceStart)
    reading->other_log_prob += GainFromStartingInside(word);
  AddModelWord(word, reading);
  ++reading->words;
  if (word != ngram::kUnknownWord) return;
  reading->other_log_prob += unknown_lift_;
  const HotwordSet::Match& match = hotwords_[reading->hotword_node];
  reading->unknown_words += match.potential <= 0 && match.boost <= 0;
}

// What a text's first character gains if it follows a space instead of <s>.
double Scorer::GainFromStartingInside(uint32_t word) const {
  ngram::Context start = guides_.model->Start(), inside = start;
  inside[0] = space_word_;
  return std::max(0.0, kInsideSentence + guides_.model->Advance(word, &inside) -
                           guides_.model->Advance(word, &start));
}

void Scorer::EndSentence(Reading* reading) const {
  const double end = guides_.model->End(reading->context);
  double best = std::max(end, kLeastSentenceEnd);
  if (space_word_ != ngram::kUnknownWord) {
    ngram::Context context = reading->context;
    best = std::max(
        best, kInsideSentence + guides_.model->Advance(space_word_, &context));
  }
  reading->log_prob += end;
  reading->other_log_prob += best - end;
}

void Scorer::End(TextState* state) const {
  if (!active()) return;
  std::vector<Reading>& readings = state->readings;
  if (pronounces()) {
    const auto unfinished = [](const Reading& reading) {
      return reading.word.has_begun;
    };
    readings.erase(std::remove_if(readings.begin(), readings.end(), unfinished),
                   readings.end());
  } else {
    AddBytes(" ", state);
  }
  for (Reading& reading : readings) {
    reading.hotword_node = hotwords_.Start();
    if (guides_.model) EndSentence(&reading);
  }
  Rank(state);
}

// This takes no word's probability to be above 1. A token can also score the
// marks and the space that came before it.
double Scorer::MostGain(int32_t token) const {
  const TokenTexts::Token& text = tokens()[token];
  const int words = text.most_words + (word_model_ ? TextHead::kMostMarks : 1);
  if (pronounces() && active()) return std::numeric_limits<double>::infinity();
  const double credit = !guides_.model ? 0
                        : guides_.unit == ngram::ModelUnit::kCharacter
                            ? kMarkCredit + kSpaceCredit
                            : kMarkCredit;
  return words * std::max<double>(guides_.weights.word_bonus, 0) +
         text.most_phrase_ends * double{hotwords_.largest_boost()} +
         text.most_words * credit * guides_.weights.lm_weight;
}

double Scorer::GainAfterSpace(int32_t token) const {
  TextState state = Start();
  Advance(token, &state);
  return state.readings.empty() ? -std::numeric_limits<double>::infinity()
                                : Bias(state.readings[0]);
}

// An unfinished word counts as the likeliest that it can become, known or not.
double Scorer::Bias(const Reading& reading) const {
  const double bias =
      SettledBias(reading) + hotwords_[reading.hotword_node].credit;
  const Reading::Word& word = reading.word;
  if (!word_model_ || !word.has_begun) return bias;
  const Weights& weights = guides_.weights;
  const Trie& cores = word_model_->cores();
  const bool may_be_hot = word.is_hot || word.hot_node != kAbsent;
  const double spelled =
      may_be_hot || guides_.lexicon
          ? std::max<double>(word.spelled, kLeastListedSpelling)
          : word.spelled;
  double best = weights.lm_weight * (guides_.model->unknown_log_prob() +
                                     unknown_lift_ + spelled) -
                (may_be_hot ? 0 : weights.unknown_penalty);
  if (word.core_node < cores.size())
    best =
        std::max(best, double{weights.lm_weight} * cores[word.core_node].best);
  return bias + best;
}

void Scorer::RankSeveral(TextState* state) const {
  std::vector<Reading>& readings = state->readings;
  std::vector<std::pair<double, size_t>> order;
  for (const Reading& reading : readings) {
    // Damaged tables can give a score that is not a number.
    order.emplace_back(
        std::fmin(-Bias(reading), std::numeric_limits<double>::max()),
        order.size());
  }
  std::sort(order.begin(), order.end());
  std::vector<Reading> kept;
  std::vector<uint64_t> keys;
  for (const auto& [cost, index] : order) {
    const uint64_t key = ReadingKey(readings[index], ContextWords());
    if (std::find(keys.begin(), keys.end(), key) != keys.end()) continue;
    keys.push_back(key);
    kept.push_back(readings[index]);
    if (kept.size() == kMostReadings) break;
  }
  readings.assign(kept.begin(), kept.end());
}

uint64_t Scorer::RecombinationKey(const TextState& state) const {
  // The keys of a model of words cover the last word and more already.
  uint64_t key = state.head.recent_bytes << (word_model_ ? 32 : 0);
  if (!active()) return Mix(key, 0);
  for (const Reading& reading : state.readings)
    key = Mix(key, ReadingKey(reading, ContextWords() - reading.spent_context));
  return key;
}

void Scorer::RematchHotwords(std::string_view ending, bool is_whole,
                             TextState* state) const {
  Reading matched = {};
  matched.hotword_node =
      is_whole || pronounces() ? hotwords_.Start() : kRootNode;
  LetterKind previous = LetterKind::kSpace;
  // The bytes of an unfinished character have not been matched yet.
  for (uint32_t held = state->head.partial_bytes; held && !ending.empty();
       held >>= 8)
    ending.remove_suffix(1);
  const std::vector<Letter> letters = LettersOf(pronounces() ? "" : ending);
  for (const Letter& letter : letters)
    MatchHotwords(letter, std::exchange(previous, letter.kind), &matched);
  for (Reading& reading : state->readings) {
    reading.hotword_node = matched.hotword_node;
    Reading::Word& word = reading.word;
    if (!word.has_begun || !word_model_) continue;
    // The hash of the word's letters shows where in the text it began.
    word.hot_node = kAbsent;
    word.is_hot = false;
    const size_t end = letters.size() -
                       std::min<size_t>(letters.size(), state->head.mark_count);
    for (size_t begin = end; begin-- > 0 &&
                             letters[begin].kind != LetterKind::kSpace &&
                             end - begin <= 256;) {
      uint32_t hash = 0, node = kRootNode;
      for (size_t i = begin; i < end && node != kAbsent; ++i) {
        hash = ExtendHash(hash, letters[i].code);
        node = WalkLetter(hotwords_.words(), node, letters[i].lower);
      }
      if (node == kAbsent || hash != word.core_hash) continue;
      word.is_hot = hotwords_.words().WordAt(node) != kAbsent;
      for (size_t i = end; i < letters.size(); ++i)
        node = WalkLetter(hotwords_.words(), node, letters[i].lower);
      word.hot_node = node;
    }
  }
}

}  // namespace tf_ctc::decoder
