#include "cc/lm/ngram_builder.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace tf_ctc::lm {
namespace {

constexpr size_t kBlockSize = 1 << 15;
constexpr size_t kLookAhead = 16;  // N-grams between a prefetch and its use.

constexpr std::pair<std::string_view, uint32_t> kMarks[] = {
    {"<unk>", kUnknownWord}, {"<UNK>", kUnknownWord}, {"<s>", kSentenceStart},
    {"<S>", kSentenceStart}, {"</s>", kSentenceEnd},  {"</S>", kSentenceEnd},
};

}  // namespace

NgramBuilder::NgramBuilder()
    : index_(64), spelling_starts_{0}, unigrams_(kFirstPlainWord) {
  for (const auto& [mark, word] : kMarks) {
    index_[IndexOf(HashBytes(mark))] = {HashBytes(mark), word};
  }
}

bool NgramBuilder::AddWord(std::string_view word, NgramScores scores) {
  ++facts_.counts[0];
  const uint64_t hash = HashBytes(word);
  IndexEntry& entry = index_[IndexOf(hash)];
  if (entry.word < kFirstPlainWord) {
    // SRILM adds its own <unk> to a corpus that has <UNK>. The likelier stays.
    NgramScores& mark = unigrams_[entry.word];
    const bool again = std::exchange(has_mark_[entry.word], true);
    if (!again || scores.log_prob > mark.log_prob) mark = scores;
    return true;
  }
  if (entry.word != kAbsent) return false;
  if (unigrams_.size() >= kAbsent) throw std::length_error("too many words");
  entry = {hash, static_cast<uint32_t>(unigrams_.size())};
  unigrams_.push_back(scores);
  spellings_ += word;
  spelling_starts_.push_back(spellings_.size());
  if (2 * unigrams_.size() > index_.size()) GrowIndex();
  return true;
}

void NgramBuilder::GrowIndex() {
  const std::vector<IndexEntry> old =
      std::exchange(index_, std::vector<IndexEntry>(2 * index_.size()));
  for (const IndexEntry& entry : old) {
    if (entry.word != kAbsent) index_[IndexOf(entry.hash)] = entry;
  }
}

void NgramBuilder::AddNgram(const uint32_t* words, int order,
                            NgramScores scores) {
  uint64_t key = kKeySeed;
  for (int i = order; i-- > 0;) key = ExtendKey(key, words[i]);
  if (words[order - 1] == kSentenceEnd) facts_.scores_sentence_end = true;
  auto& blocks = ngrams_[order - 1].blocks;
  if (facts_.counts[order - 1]++ % kBlockSize == 0) {
    blocks.emplace_back().reserve(blocks.size() > 1 ? kBlockSize : 0);
  }
  blocks.back().push_back({key, scores});
}

// A mark that the file lacks is as likely as its rarest word.
void NgramBuilder::FillMissingMarks() {
  float rarest = 0;
  for (size_t word = kFirstPlainWord; word < unigrams_.size(); ++word) {
    const float log_prob = unigrams_[word].log_prob;
    if (log_prob > kLowestLogProb) rarest = std::min(rarest, log_prob);
  }
  for (uint32_t mark = 0; mark < kFirstPlainWord; ++mark) {
    if (!has_mark_[mark]) unigrams_[mark] = {rarest, 0};
  }
  facts_.scores_sentence_end |= has_mark_[kSentenceEnd];
}

// A counting sort by home, in which no n-gram moves ahead of its home.
void NgramBuilder::PlanSlots(int order) {
  NgramList& list = ngrams_[order - 1];
  const uint64_t count = facts_.counts[order - 1];
  const uint64_t homes = facts_.homes[order - 1] = count + count / 6 + 1;
  if (homes + count >= kAbsent) throw std::length_error("too many n-grams");
  list.by_home.assign(homes, 0);
  for (const std::vector<Ngram>& block : list.blocks) {
    for (const Ngram& ngram : block)
      ++list.by_home[ScaleHash(ngram.key, homes)];
  }
  uint32_t free = 0;
  for (uint32_t home = 0; home < homes; ++home) {
    free = std::max(free, home);
    free += std::exchange(list.by_home[home], free);
  }
  list.slots = std::max<uint64_t>(free, homes) + 1;
}

uint64_t NgramBuilder::Plan(int order) {
  order_ = order;
  std::vector<IndexEntry>().swap(index_);
  FillMissingMarks();
  std::vector<TrieWord> words(unigrams_.size() - kFirstPlainWord);
  for (uint32_t i = 0; i < words.size(); ++i) {
    const size_t start = spelling_starts_[i];
    words[i] = {{&spellings_[start], spelling_starts_[i + 1] - start},
                kFirstPlainWord + i,
                unigrams_[kFirstPlainWord + i].log_prob};
  }
  trie_.emplace(words);
  std::vector<uint64_t> sizes = {sizeof facts_, BytesOf(unigrams_).size(),
                                 BytesOf(trie_->nodes).size(),
                                 trie_->bytes.size()};
  for (int n = 2; n <= order; ++n) {
    PlanSlots(n);
    sizes.push_back(ngrams_[n - 1].slots * SlotBytes(n == order));
  }
  return writer_.emplace(TableKind::kLanguageModel, sizes).bytes();
}

template <size_t kSlotBytes>
Status NgramBuilder::WriteSlots(int order, char* memory) {
  NgramList list = std::move(ngrams_[order - 1]);
  const uint64_t homes = facts_.homes[order - 1];
  const auto key_at = [memory](uint64_t slot) {
    uint64_t key;
    std::memcpy(&key, memory + slot * kSlotBytes, sizeof key);
    return key;
  };
  std::memset(memory, 0xff, list.slots * kSlotBytes);
  uint64_t number = 0;
  for (std::vector<Ngram>& block : list.blocks) {
    for (size_t i = 0; i < block.size(); ++i) {
      if (i + kLookAhead < block.size()) {
        const uint64_t home = ScaleHash(block[i + kLookAhead].key, homes);
        __builtin_prefetch(&list.by_home[home]);
        __builtin_prefetch(memory + (home + 2) * kSlotBytes);
      }
      ++number;
      const uint64_t key = block[i].key;
      uint64_t slot = list.by_home[ScaleHash(key, homes)]++;
      // Only n-grams of the same home can be out of order.
      for (;
           slot > 0 && key_at(slot - 1) >= key && key_at(slot - 1) != kEmptyKey;
           --slot) {
        if (key_at(slot - 1) == key) {
          return InvalidArgument("entry ", number, " of the ", order,
                                 "-grams repeats an earlier one");
        }
        std::memcpy(memory + slot * kSlotBytes,
                    memory + (slot - 1) * kSlotBytes, kSlotBytes);
      }
      std::memcpy(memory + slot * kSlotBytes, &block[i], kSlotBytes);
    }
    std::vector<Ngram>().swap(block);
  }
  return {};
}

Status NgramBuilder::Write(void* memory) {
  writer_->Begin(memory);
  writer_->Copy(kFacts, BytesOf(&facts_, 1));
  writer_->Copy(kUnigrams, BytesOf(unigrams_));
  writer_->Copy(kTrieNodes, BytesOf(trie_->nodes));
  writer_->Copy(kTrieBytes, BytesOf(trie_->bytes));
  for (int n = 2; n <= order_; ++n) {
    char* const slots = writer_->section(kFirstSlots + n - 2);
    CTC_RETURN_IF_ERROR(n == order_ ? WriteSlots<12>(n, slots)
                                    : WriteSlots<16>(n, slots));
  }
  writer_->End();
  return {};
}

}  // namespace tf_ctc::lm
