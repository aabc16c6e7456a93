#include "cc/lm/ngram_model.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "cc/lm/tables.h"
#include "cc/text/words.h"

namespace tf_ctc::lm {
namespace {

template <class T>
T Read(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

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
  if (order < 1 || order > kMaxOrder ||
      sections[kFacts].size() != sizeof(ModelFacts)) {
    return misfit();
  }
  model->order_ = order;
  model->checksum_ = tables.checksum;
  model->facts_ = Read<ModelFacts>(sections[kFacts].data());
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
  const char* slot =
      slots_[order - 1].data() + ScaleHash(key, facts_.homes[order - 1]) * size;
  while (Read<uint64_t>(slot) < key) slot += size;
  return Read<uint64_t>(slot) == key ? slot : nullptr;
}

Context NgramModel::Start() const {
  Context context;
  context.fill(kAbsent);
  if (order_ > 1) context[0] = kSentenceStart;
  return context;
}

// The search runs from the longest n-gram down, since a pruned model may hold
// an n-gram without its shorter ones.
double NgramModel::Advance(uint32_t word, Context* context) const {
  Context& words = *context;
  uint64_t keys[kMaxOrder + 1];  // By order: with the word, and without.
  uint64_t context_keys[kMaxOrder];
  keys[1] = ExtendKey(kKeySeed, word);
  context_keys[0] = kKeySeed;
  int order = 1;
  for (; order < order_ && words[order - 1] != kAbsent; ++order) {
    const uint64_t key = keys[order + 1] =
        ExtendKey(keys[order], words[order - 1]);
    context_keys[order] = ExtendKey(context_keys[order - 1], words[order - 1]);
    __builtin_prefetch(slots_[order].data() +
                       ScaleHash(key, facts_.homes[order]) *
                           SlotBytes(order + 1 == order_));
  }
  double score = 0;
  for (; order > 1; --order) {
    if (const char* slot = FindSlot(order, keys[order])) {
      score += Read<float>(slot + 8);
      break;
    }
    if (order == 2) {
      score += Unigram(words[0]).backoff;
    } else if (const char* slot =
                   FindSlot(order - 1, context_keys[order - 1])) {
      score += Read<float>(slot + 12);
    }
  }
  if (order == 1) score += Unigram(word).log_prob;
  for (int i = 0; i < order_ - 1; ++i) std::swap(words[i], word);
  return score;
}

double NgramModel::End(Context context) const {
  return facts_.scores_sentence_end ? Advance(kSentenceEnd, &context) : 0;
}

double NgramModel::ScoreSentence(std::string_view text) const {
  Context context = Start();
  double score = 0;
  ForEachWord(text, [&](std::string_view word) {
    score += Advance(Find(word), &context);
  });
  return score + End(context);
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

}  // namespace tf_ctc::lm
