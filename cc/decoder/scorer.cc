#include "cc/decoder/scorer.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>
#include <tuple>
#include <utility>

#include "cc/decoder/hotword_matching.h"
#include "cc/decoder/piece_scorer.h"

namespace tf_ctc::decoder {
namespace {

constexpr size_t kMostReadings = 32;
// A reading is dropped if it is this many nats less likely than the best.
constexpr double kReadingThreshold = 5;

std::unique_ptr<const ModelScorer> MakeModelScorer(const Guides& guides) {
  if (guides.word_model) return std::make_unique<WordScorer>(guides);
  if (guides.model) return std::make_unique<PieceScorer>(guides);
  return std::make_unique<ModelScorer>(guides);
}

// The parts are multiplied by unrelated odd numbers and summed, so that the CPU
// can work on all of them at once.
uint64_t ReadingKey(const Reading& reading, int context_words) {
  const Reading::Word& word = reading.word;
  uint64_t context = 0;
  for (int i = 0; i < context_words; ++i)
    context = (context + reading.context[i]) * 0x9e3779b97f4a7c15;
  return context + word.core_hash * 0xd6e8feb86659fd93 +
         word.model_node * 0xa0761d6478bd642f +
         word.lexicon_node * 0xe7037ed1a0b428db +
         word.hot_node * 0x8ebc6af09c88c6e3 +
         reading.hotword_node * uint64_t{0x589965cc75374cc3} +
         word.before.hash * 0xbf58476d1ce4e5b9 +
         (word.has_begun + 2 * reading.owes_space + 4 * int(reading.boundary) +
          16 * word.in_capitals + 32 * (word.is_number && word.follows_number) +
          64 * word.ordinary_letters) *
             0x94d049bb133111eb;
}

}  // namespace

Scorer::Scorer(const Guides& guides)
    : guides_(guides),
      model_(MakeModelScorer(guides_)),
      words_(guides.word_model ? static_cast<const WordScorer*>(model_.get())
                               : nullptr),
      divider_(guides_, words_),
      pronouncer_(guides_, words_),
      active_(guides.model || guides.lexicon || !hotwords().empty() ||
              guides.weights.word_bonus != 0),
      shares_spaces_(words_ && !pronounces() && !pattern()) {}

uint64_t Scorer::fingerprint() const {
  const uint64_t model = guides_.model ? guides_.model->checksum() : 0;
  const uint64_t lexicon = guides_.lexicon ? guides_.lexicon->checksum() : 0;
  return Mix(Mix(Mix(model, 0), lexicon), tokens().fingerprint());
}

TextState Scorer::Start() const {
  Reading reading = {};
  model_->Start(&reading);
  reading.hotword_node = hotwords().Start();
  return Continue(reading);
}

TextState Scorer::Continue(Reading reading) const {
  TextTail tail = {};
  tail.recent_bytes = ' ';
  reading.word = {};
  reading.last_word = -1;
  return {tail, {reading}};
}

void Scorer::Extend(int32_t token, TextState* state, WordTrace* trace) const {
  TextTail& tail = state->tail;
  const std::string_view spelling = tokens().spellings()[token];
  if (pattern()) {
    const int32_t next = pattern()->transitions().Next(
        tail.pattern_position, pattern()->SymbolOf(token));
    if (next == Transitions::kNowhere) return state->readings.clear();
    tail.pattern_position = next;
  }
  tail.AddBytes(spelling);
  if (!active()) return;
  if (pronounces() || guides_.unit == ngram::ModelUnit::kToken)
    tail.tokens_hash = Mix(tail.tokens_hash, token);
  const TextTail before = tail;
  const std::vector<Letter>& letters = tokens()[token].letters;
  if (pronounces()) {
    pronouncer_.Extend(token, state, trace);
    Rank(state);
  } else if (letters.empty() || tail.partial_bytes) {
    AddBytes(spelling, state);
  } else {
    for (const Letter& letter : letters) AddCharacter(letter, state);
  }
  for (Reading& reading : state->readings)
    model_->Extend(token, before, &reading);
}

void Scorer::AddSpace(TextState* state) const {
  state->tail.AddBytes(" ");
  AddBytes(" ", state);
}

// Holds back the bytes of a character until it is whole, or can no longer be.
void Scorer::AddBytes(std::string_view bytes, TextState* state) const {
  if (bytes == " " && !state->tail.partial_bytes)
    return AddCharacter({' ', ' ', LetterKind::kSpace}, state);
  std::string text;
  for (uint32_t held = std::exchange(state->tail.partial_bytes, 0); held;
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
      rest.copy(reinterpret_cast<char*>(&state->tail.partial_bytes),
                rest.size());
      return;
    }
    AddCharacter(
        Letter::Of(character.valid ? character.code : kReplacementCharacter),
        state);
    rest.remove_prefix(character.bytes);
  }
}

void Scorer::AddCharacter(const Letter& letter, TextState* state) const {
  TextTail& tail = state->tail;
  if (letter.kind == LetterKind::kSpace && tail.previous == LetterKind::kSpace)
    return;
  for (Reading& reading : state->readings) {
    MatchHotwords(hotwords(), letter, tail.previous, &reading);
    model_->Extend(letter, tail, &reading);
  }
  divider_.Extend(letter, state);
  tail.Add(letter, tokens().alphabet().has_both_cases());
  if (guides_.model) {
    for (Reading& reading : state->readings) CountOrdinary(tail, &reading.word);
  }
  Rank(state);
}

void Scorer::Finish(TextState* state) const {
  if (pattern() && !pattern()->Accepts(state->tail.pattern_position))
    return state->readings.clear();
  if (!active()) return;
  if (pronounces()) {
    pronouncer_.Finish(state);
  } else {
    divider_.AllowBrokenWord(state);
    AddBytes(" ", state);
  }
  for (Reading& reading : state->readings) {
    reading.hotword_node = hotwords().Start();
    model_->Finish(&reading);
  }
  Rank(state);
}

void Scorer::RankSeveral(TextState* state) const {
  struct Entry {
    double cost, modelled;
    size_t index;
  };
  thread_local std::vector<Entry> order;
  thread_local std::vector<Reading> kept;
  std::vector<Reading>& readings = state->readings;
  // With a lexicon, the least likely reading may be the only one that can end.
  const bool prunes = words_ && !guides_.lexicon;
  double bar = -std::numeric_limits<double>::infinity();
  order.clear();
  for (const Reading& reading : readings) {
    const double modelled = prunes ? words_->Estimate(reading) : 0;
    bar = std::fmax(bar, modelled - kReadingThreshold);
    // Damaged tables can give a score that is not a number.
    order.push_back(
        {std::fmin(-Bias(reading), std::numeric_limits<double>::max()),
         std::fmax(modelled, std::numeric_limits<double>::lowest()),
         order.size()});
  }
  std::sort(order.begin(), order.end(), [](const Entry& a, const Entry& b) {
    return std::tie(a.cost, b.modelled, a.index) <
           std::tie(b.cost, a.modelled, b.index);
  });
  uint64_t keys[kMostReadings];
  kept.clear();
  for (const Entry& entry : order) {
    if (!kept.empty() && entry.modelled < bar) continue;
    uint64_t* const end = keys + kept.size();
    *end = ReadingKey(
        readings[entry.index],
        guides_.context_words() - readings[entry.index].spent_context);
    if (std::find(keys, end, *end) != end) continue;
    kept.push_back(readings[entry.index]);
    if (kept.size() == kMostReadings) break;
  }
  readings.swap(kept);
}

uint64_t Scorer::RecombinationKey(const TextTail& tail, const Reading* readings,
                                  size_t count) const {
  // The keys of a model of words cover the last word and more already.
  uint64_t key = tail.recent_bytes << (words_ ? 32 : 0);
  key += tail.pattern_position * uint64_t{0x9e3779b97f4a7c15};
  if (!active()) return Mix(key, 0);
  if (guides_.model)
    key += (int(tail.shape) + 4 * tail.capitals + 16 * tail.after_digit) *
           uint64_t{0xd6e8feb86659fd93};
  for (size_t i = 0; i < count; ++i) {
    const Reading& reading = readings[i];
    uint64_t leads[2];
    std::memcpy(&leads[0], &reading.sums.code_lead, sizeof(double));
    std::memcpy(&leads[1], &reading.sums.language_lead, sizeof(double));
    const int context_words = guides_.context_words() - reading.spent_context;
    key = Mix(key,
              ReadingKey(reading, context_words) ^ leads[0] ^ (leads[1] >> 1));
  }
  return key;
}

}  // namespace tf_ctc::decoder
