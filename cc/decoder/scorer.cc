// Takes tokens apart into characters, and sums up a reading's score. The rules
// for models of words are in scorer_words.cc, and the others in
// scorer_units.cc.
#include "cc/decoder/scorer.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>
#include <tuple>
#include <utility>

namespace tf_ctc::decoder {
namespace {

constexpr size_t kMostReadings = 32;
// A reading is dropped if it is this many nats less likely than the best.
constexpr double kReadingThreshold = 5;
// Transcriptions of old print and handwriting break words with the last two.
constexpr std::u32string_view kHyphens = U"-\u2010\u00ad¬⸗";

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
    if (byte == ' ') continue;
    head->text_hash = Mix(head->text_hash, after_space << 8 | byte);
    if (after_space) head->BeginWord();
    head->recent_words[0] = head->recent_words[0] * 263 + byte;
  }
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
         (word.has_begun + 2 * reading.owes_space + 4 * int(reading.boundary)) *
             0x94d049bb133111eb;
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
  const ngram::NgramModel& model = *guides.model;
  const ModelProfile& profile = *guides.profile;
  credit_ = std::max(
      0.0, (word_model_ ? profile.character_entropy : profile.word_entropy) -
               guides.constants.credit_discount);
  log_word_count_ = std::log(model.word_count());
  // A model's own estimate of <unk> is often arbitrary. Unknown words together
  // are about as likely as its rare ones, which is Good and Turing's estimate.
  const double unknown =
      word_model_ ? std::min(profile.median_log_prob + log_word_count_, -1.0) -
                        guides.constants.unknown_word_cost
                  : profile.lowest_log_prob;
  unknown_lift_ = std::max(0.0, unknown - model.unknown_log_prob());
  case_counts_ = profile.has_both_cases &&
                 tokens().alphabet().has_both_cases() && !pronounces();
  double punctuated_share = profile.punctuated_share;
  if (!word_model_) {
    // The model's word for a space is often a mark, such as "|".
    const bool of_tokens = guides.unit == ngram::ModelUnit::kToken;
    const size_t index = of_tokens ? tokens().space_class() : 0;
    const std::string_view name =
        index < guides.unit_words->size()
            ? std::string_view((*guides.unit_words)[index])
            : "";
    const uint32_t space = model.Find(name);
    if (space != ngram::kUnknownWord && !IsName(name))
      punctuated_share -= model.UnigramProbability(space);
    if (!of_tokens) space_word_ = space;
  }
  is_punctuated_ = punctuated_share >= kLeastShare;
}

TextState Scorer::Start() const {
  Reading reading = {};
  if (guides_.model) reading.context = guides_.model->Start();
  reading.foreign_lead = -guides_.constants.switch_cost;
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
  if (pattern()) {
    const int32_t next = pattern()->transitions().Next(
        head.pattern_position, pattern()->SymbolOf(token));
    if (next == Transitions::kNowhere) return state->readings.clear();
    head.pattern_position = next;
  }
  NoteBytes(spelling, &head);
  if (OnlyLengthensWord(*state, token))
    return LengthenWord(token, &head, &state->readings[0]);
  if (!active()) return;
  if (pronounces() || guides_.unit == ngram::ModelUnit::kToken) {
    head.tokens_hash = Mix(head.tokens_hash, token);
  }
  const std::vector<Letter>& letters = tokens()[token].letters;
  if (pronounces()) {
    head.BeginWord();
    head.recent_words[0] = token + 1;
    Pronounce(token, state, trace);
  } else if (letters.empty() || head.partial_bytes) {
    AddBytes(spelling, state);
  } else {
    for (const Letter& letter : letters) AddCharacter(letter, state);
  }
  if (guides_.unit == ngram::ModelUnit::kToken) {
    for (Reading& reading : state->readings) ScoreToken(token, &reading);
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
    reading.words +=
        head.previous == LetterKind::kSpace && (word_model_ || !guides_.model);
  }
  if (letter.kind == LetterKind::kPunctuation && !marks_are_letters_) {
    for (Reading& reading : readings) AddMark(letter, &reading);
    if (head.mark_count < TextHead::kMostMarks)
      head.marks[head.mark_count++] = letter.lower;
  } else {
    if (letter.kind == LetterKind::kSpace) {
      size_t kept = 0;
      for (Reading& reading : readings) {
        if (EndWord(head, PunctuationModel::kSpace, &reading))
          readings[kept++] = reading;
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

// Here a foreign passage may begin or end.
void Scorer::AllowSwitch(Reading* reading) const {
  const double cost = guides_.constants.switch_cost;
  reading->modelled += std::max(reading->foreign_lead - cost, 0.0);
  reading->foreign_lead =
      std::min(std::max(reading->foreign_lead, -cost), cost);
}

// A line of print may start inside a sentence. So for as long as the context
// reaches back to <s>, a word gets the better of that and of a plain space.
double Scorer::AdvanceModel(uint32_t word, Reading* reading) const {
  ngram::Context& context = reading->context;
  const int start = std::find(context.begin(), context.begin() + ContextWords(),
                              ngram::kSentenceStart) -
                    context.begin();
  double inside = -std::numeric_limits<double>::infinity();
  if (start < ContextWords()) {
    context[start] = space_word_ == ngram::kUnknownWord ? kAbsent : space_word_;
    inside = guides_.model->Score(word, context);
    context[start] = ngram::kSentenceStart;
  }
  int order = 0;
  const double log_prob = guides_.model->Advance(word, &context, &order);
  reading->spent_context =
      start < ContextWords() ? 0 : std::max(ContextWords() - order, 0);
  reading->log_prob += log_prob;
  // Far fewer words start a sentence than follow a space.
  const bool is_first =
      start == 0 && ContextWords() > 0 && space_word_ != ngram::kUnknownWord;
  return std::max(log_prob - is_first * guides_.constants.other_form_cost,
                  inside);
}

// A corpus with a sentence on each line never shows what follows a full stop.
// So after a mark, a word gets the better of going on and of a new sentence.
void Scorer::AddModelWord(uint32_t word, Boundary after,
                          Reading* reading) const {
  const ngram::NgramModel& model = *guides_.model;
  double other = -std::numeric_limits<double>::infinity();
  if (reading->boundary == Boundary::kSentence &&
      reading->context[0] != ngram::kSentenceStart)
    other = model.End(reading->context) + model.Score(word, model.Start());
  double log_prob = 0;
  if (space_word_ != ngram::kUnknownWord && reading->owes_space)
    log_prob = AdvanceModel(space_word_, reading);
  log_prob += AdvanceModel(word, reading);
  reading->AddModelled(std::max(log_prob, other) +
                       (word == ngram::kUnknownWord ? unknown_lift_ : 0));
  reading->boundary = after;
}

void Scorer::End(TextState* state) const {
  std::vector<Reading>& readings = state->readings;
  if (pattern() && !pattern()->Accepts(state->head.pattern_position))
    return readings.clear();
  if (!active()) return;
  if (pronounces()) {
    const auto unfinished = [](const Reading& reading) {
      return reading.word.has_begun;
    };
    readings.erase(std::remove_if(readings.begin(), readings.end(), unfinished),
                   readings.end());
  } else {
    // After a hyphen, the rest of the lexicon's word is on the next line.
    const TextHead& head = state->head;
    if (word_list_ && head.mark_count == 1 &&
        kHyphens.find(head.marks[0]) != kHyphens.npos) {
      for (Reading& reading : readings) reading.word.is_in_lexicon = true;
    }
    AddBytes(" ", state);
  }
  for (Reading& reading : readings) {
    reading.hotword_node = hotwords_.Start();
    if (!guides_.model) continue;
    reading.log_prob += guides_.model->End(reading.context);
    if (guides_.unit == ngram::ModelUnit::kCharacter) EndCharacters(&reading);
    reading.boundary = Boundary::kSentence;
  }
  Rank(state);
}

// This takes no word's probability to be above 1. A token can also score the
// marks and the space that came before it.
double Scorer::MostGain(int32_t token) const {
  const TokenTexts::Token& text = tokens()[token];
  if (pronounces() && active()) return std::numeric_limits<double>::infinity();
  const ScoreConstants& constants = guides_.constants;
  const int units = text.most_words + (word_model_ ? TextHead::kMostMarks : 1);
  const double credit =
      guides_.model ? credit_ + constants.mark_credit + constants.space_credit
                    : 0;
  return units * (std::max<double>(guides_.weights.word_bonus, 0) +
                  credit * guides_.weights.lm_weight) +
         text.most_phrase_ends * double{hotwords_.largest_boost()};
}

double Scorer::TermAfterSpace(int32_t token) const {
  TextState state = Start();
  Advance(token, &state);
  if (state.readings.empty()) return -std::numeric_limits<double>::infinity();
  return Estimate(state.readings[0]);
}

double Scorer::Estimate(const Reading& reading) const {
  const Reading::Word& word = reading.word;
  return reading.modelled +
         (word.has_begun ? std::max(TermIfKnown(word), TermIfUnknown(word))
                         : 0);
}

double Scorer::TermIfKnown(const Reading::Word& word) const {
  const Trie& cores = word_model_->cores();
  return word.core_node < cores.size()
             ? word.before.log_prob + word.cased + cores[word.core_node].best
             : -std::numeric_limits<double>::infinity();
}

double Scorer::TermIfUnknown(const Reading::Word& word) const {
  const bool may_be_listed =
      word.is_hot || word.hot_node != kAbsent || guides_.lexicon;
  return word.before.log_prob + word.cased + guides_.model->unknown_log_prob() +
         unknown_lift_ +
         (may_be_listed ? SpelledIfListed(word.spelled, word) : word.spelled);
}

double Scorer::Bias(const Reading& reading) const {
  const double begun_phrase = hotwords_[reading.hotword_node].credit;
  const Reading::Word& word = reading.word;
  if (!word_model_ || !word.has_begun)
    return SettledBias(reading) + begun_phrase;
  const Weights& weights = guides_.weights;
  const bool may_be_hot = word.is_hot || word.hot_node != kAbsent;
  double best =
      weights.lm_weight * std::max(TermIfUnknown(word), reading.foreign_lead) -
      (may_be_hot ? 0 : weights.unknown_penalty);
  if (word.core_node < word_model_->cores().size())
    best = std::max(best, weights.lm_weight * std::max(TermIfKnown(word),
                                                       reading.foreign_lead));
  return BiasWith(0, reading) + best + begun_phrase;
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
  const bool prunes = word_model_ && !guides_.lexicon;
  double bar = -std::numeric_limits<double>::infinity();
  order.clear();
  for (const Reading& reading : readings) {
    const double modelled = prunes ? Estimate(reading) : 0;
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
    *end = ReadingKey(readings[entry.index],
                      ContextWords() - readings[entry.index].spent_context);
    if (std::find(keys, end, *end) != end) continue;
    kept.push_back(readings[entry.index]);
    if (kept.size() == kMostReadings) break;
  }
  readings.swap(kept);
}

uint64_t Scorer::RecombinationKey(const TextState& state) const {
  // The keys of a model of words cover the last word and more already.
  uint64_t key = state.head.recent_bytes << (word_model_ ? 32 : 0);
  key += state.head.pattern_position * uint64_t{0x9e3779b97f4a7c15};
  if (!active()) return Mix(key, 0);
  for (const Reading& reading : state.readings) {
    uint64_t lead;
    std::memcpy(&lead, &reading.foreign_lead, sizeof lead);
    key = Mix(key, ReadingKey(reading, ContextWords() - reading.spent_context) ^
                       lead);
  }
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
