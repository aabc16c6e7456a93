#include "cc/ngram/ngram_model.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "cc/ngram/tables.h"
#include "cc/unicode/unicode.h"
#include "cc/unicode/utf8.h"
#include "cc/unicode/words.h"

namespace tf_ctc::ngram {
namespace {

template <class T>
T Read(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// Our own keys, with the interface of KenlmKeys.
struct OwnKeys {
  static uint64_t First(uint32_t word) { return ExtendKey(kKeySeed, word); }
  static uint64_t Extend(uint64_t key, uint32_t word) {
    return ExtendKey(key, word);
  }
  static uint64_t Stored(uint64_t key) { return key; }
};

}  // namespace

Status NgramModel::Open(std::string_view bytes, NgramModel* model) {
  constexpr TableKind kKind = TableKind::kLanguageModel;
  const auto misfit = [] {
    return DamagedTables(kKind, "their sections do not fit");
  };
  Tables tables;
  CTC_RETURN_IF_ERROR(Tables::Open(bytes, kKind, &tables));
  const std::vector<std::string_view>& sections = tables.sections;
  const int order = static_cast<int>(sections.size()) - kFirstSlots + 1;
  const size_t origin_bytes = tables.version > 1 ? sizeof(ModelOrigin) : 0;
  if (order < 1 || order > kMaxOrder ||
      sections[kFacts].size() < sizeof(ModelFacts) + origin_bytes) {
    return misfit();
  }
  model->order_ = order;
  model->checksum_ = tables.checksum;
  model->facts_ = Read<ModelFacts>(sections[kFacts].data());
  const std::string_view origin = sections[kFacts].substr(sizeof(ModelFacts));
  model->origin_ =
      origin_bytes ? Read<ModelOrigin>(origin.data()) : ModelOrigin();
  model->vocabulary_ = origin.substr(origin_bytes);
  model->unigrams_ = Span<NgramScores>(sections[kUnigrams]);
  model->trie_ = Trie(sections[kTrieNodes], sections[kTrieBytes]);
  if (model->unigrams_.size() < kFirstPlainWord || !model->trie_.valid()) {
    return misfit();
  }
  for (int n = 2; n <= order; ++n) {
    const std::string_view slots = sections[kFirstSlots + n - 2];
    const size_t size = SlotBytes(n == order);
    // The last slot is empty, which ends every search.
    if (slots.size() % size != 0 ||
        slots.size() / size <= model->facts_.homes[n - 1] ||
        Read<uint64_t>(slots.data() + slots.size() - size) != kEmptyKey) {
      return misfit();
    }
    model->slots_[n - 1] = slots;
  }
  return {};
}

const char* NgramModel::FindSlot(int order, uint64_t key) const {
  const size_t size = SlotBytes(order == order_);
  const char* slot = SlotAt(order, HomeOf(order, key));
  while (Read<uint64_t>(slot) < key) slot += size;
  return Read<uint64_t>(slot) == key ? slot : nullptr;
}

uint64_t NgramModel::KeyAt(int order, size_t slot) const {
  return Read<uint64_t>(SlotAt(order, slot));
}

NgramScores NgramModel::ScoresAt(int order, size_t slot) const {
  const char* const scores = SlotAt(order, slot) + 8;
  return {Read<float>(scores), order < order_ ? Read<float>(scores + 4) : 0};
}

Context NgramModel::Start() const {
  Context context;
  context.fill(kAbsent);
  if (order_ > 1) context[0] = kSentenceStart;
  return context;
}

// The search runs from the longest n-gram down, since a pruned model may hold
// an n-gram without its shorter ones.
template <class Keys>
double NgramModel::LogProb(const Keys& scheme, uint32_t word,
                           const Context& words, int* found_order) const {
  // By order, the keys of the n-grams that end with the word and before it.
  uint64_t keys[kMaxOrder + 1], context_hashes[kMaxOrder];
  uint64_t hash = scheme.First(word);
  int order = 1;
  for (; order < order_ && words[order - 1] != kAbsent; ++order) {
    const uint32_t earlier = words[order - 1];
    hash = scheme.Extend(hash, earlier);
    keys[order + 1] = scheme.Stored(hash);
    context_hashes[order] =
        order == 1 ? scheme.First(earlier)
                   : scheme.Extend(context_hashes[order - 1], earlier);
    __builtin_prefetch(SlotAt(order + 1, HomeOf(order + 1, keys[order + 1])));
    if (order == 1) continue;
    __builtin_prefetch(
        SlotAt(order, HomeOf(order, scheme.Stored(context_hashes[order]))));
  }
  double score = 0;
  for (; order > 1; --order) {
    if (const char* slot = FindSlot(order, keys[order])) {
      score += Read<float>(slot + 8);
      break;
    }
    if (order == 2) {
      score += Unigram(words[0]).backoff;
    } else if (const char* slot = FindSlot(
                   order - 1, scheme.Stored(context_hashes[order - 1]))) {
      score += Read<float>(slot + 12);
    }
  }
  if (found_order) *found_order = order;
  return order == 1 ? score + Unigram(word).log_prob : score;
}

double NgramModel::Score(uint32_t word, const Context& context,
                         int* found_order) const {
  return origin_.has_kenlm_keys
             ? LogProb(origin_.kenlm_keys, word, context, found_order)
             : LogProb(OwnKeys(), word, context, found_order);
}

double NgramModel::Advance(uint32_t word, Context* context,
                           int* found_order) const {
  const double score = Score(word, *context, found_order);
  for (int i = 0; i < order_ - 1; ++i) std::swap((*context)[i], word);
  return score;
}

double NgramModel::End(const Context& context) const {
  return facts_.scores_sentence_end ? Score(kSentenceEnd, context) : 0;
}

double NgramModel::ScoreSentence(std::string_view text,
                                 LetterCase fold_to) const {
  Context context = Start();
  double score = 0;
  const auto add = [&](std::string_view spelling) {
    uint32_t word = Find(spelling);
    if (word == kUnknownWord) word = Find(ChangeCase(spelling, fold_to));
    score += Advance(word, &context);
  };
  ForEachModelWord(text, origin_.unit, add);
  return score + End(context);
}

std::vector<float> NgramModel::Frequencies(
    const std::vector<uint32_t>& words) const {
  constexpr int kLength = 2000;
  std::vector<float> shares(words.size());
  std::vector<double> odds(words.size());
  Context context = Start();
  for (int step = 0; step < kLength; ++step) {
    double total = 0;
    for (size_t i = 0; i < words.size(); ++i) {
      total += odds[i] = std::exp(Score(words[i], context));
    }
    double draw = ScaleHash(Mix(Mix(kKeySeed, step), 0), 1 << 30) *
                  (total + scores_sentence_end() * std::exp(End(context))) /
                  (1 << 30);
    size_t drawn = 0;
    while (drawn < words.size() && (draw -= odds[drawn]) > 0) ++drawn;
    if (drawn == words.size()) {
      context = Start();
      continue;
    }
    shares[drawn] += 1.0 / kLength;
    Advance(words[drawn], &context);
  }
  return shares;
}

std::vector<ScoredWord> NgramModel::CommonWords(size_t count) const {
  std::vector<std::pair<float, uint32_t>> ends;
  for (uint32_t node = 0; node < trie_.size(); ++node) {
    const uint32_t word = WordAt(node);
    const float log_prob = unigrams_[word].log_prob;
    if (word != kUnknownWord && log_prob <= 1)
      ends.emplace_back(log_prob, node);
  }
  count = std::min(count, ends.size());
  std::partial_sort(ends.begin(), ends.begin() + count, ends.end(),
                    std::greater<>());
  std::vector<ScoredWord> words(count);
  for (size_t i = 0; i < count; ++i) {
    std::string& text = words[i].text;
    for (uint32_t node = ends[i].second; node != kRootNode;) {
      text += trie_.ByteTo(node);
      // The parent is the last node whose children start at or before this one.
      uint32_t parent = kRootNode;
      for (uint32_t end = node; end - parent > 1;) {
        const uint32_t middle = parent + (end - parent) / 2;
        (trie_[middle].first_child <= node ? parent : end) = middle;
      }
      node = parent;
    }
    std::reverse(text.begin(), text.end());
    words[i].log_prob = ends[i].first;
  }
  return words;
}

}  // namespace tf_ctc::ngram
