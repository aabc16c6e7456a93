#include "cc/ngram/ngram_counts.h"

#include <algorithm>
#include <stdexcept>

namespace tf_ctc::ngram {
namespace {

constexpr size_t kLookAhead = 8;  // Words between a prefetch and its use.

uint64_t SlotOf(uint32_t context, uint32_t word, uint64_t slots) {
  return ScaleHash(Mix(kKeySeed, uint64_t{context} << 32 | word), slots);
}

void CountOne(uint32_t* count) { *count += *count != kAbsent; }

}  // namespace

NgramCounts::NgramCounts(int order) : order_(order) {
  last_.fill(kAbsent);
  ngrams_[0].Grow(kFirstPlainWord);
}

// Keeps the table at most two thirds full, whatever the batch adds.
void NgramCounts::MakeRoom(int order) {
  const PageVector<CountedNgram>& ngrams = ngrams_[order - 1];
  PageVector<uint32_t>& table = tables_[order - 1];
  const uint64_t most = ngrams.size() + batch_.size();
  if (most >= kAbsent) throw std::length_error("too many n-grams");
  if (3 * most < 2 * table.size()) return;
  table.Free();
  table.Grow(3 * most + 1);
  const auto home = [&](size_t i) {
    return SlotOf(ngrams[i].context, ngrams[i].word, table.size());
  };
  for (size_t i = 0; i < ngrams.size(); ++i) {
    if (i + kLookAhead < ngrams.size())
      __builtin_prefetch(&table[home(i + kLookAhead)]);
    uint64_t slot = home(i);
    while (table[slot]) slot = slot + 1 == table.size() ? 0 : slot + 1;
    table[slot] = i + 1;
  }
}

uint32_t NgramCounts::FindOrAdd(int order, uint64_t slot,
                                const CountedNgram& wanted) {
  PageVector<CountedNgram>& ngrams = ngrams_[order - 1];
  const PageVector<uint32_t>& table = tables_[order - 1];
  for (; table[slot]; slot = slot + 1 == table.size() ? 0 : slot + 1) {
    const CountedNgram& ngram = ngrams[table[slot] - 1];
    if (ngram.context == wanted.context && ngram.word == wanted.word)
      return table[slot] - 1;
  }
  ngrams.push_back(wanted);
  ++ngrams_[order - 2][wanted.suffix].words_before;
  return (table[slot] = ngrams.size()) - 1;
}

// One order at a time, so that each lookup is known early enough to prefetch.
void NgramCounts::CountBatch() {
  const size_t size = batch_.size();
  for (const uint32_t word : batch_) {
    if (word >= ngrams_[0].size())
      ngrams_[0].Grow(word + 1 - ngrams_[0].size());
    CountOne(&ngrams_[0][word].count);
  }
  // Entry i + 1 is the n-gram that ends at word i, or kAbsent if the sentence
  // has too few words so far.
  std::vector<uint32_t> shorter = {last_[0]}, longer(size + 1);
  shorter.insert(shorter.end(), batch_.begin(), batch_.end());
  last_[0] = shorter.back();
  std::vector<uint64_t> slots(size + 2 * kLookAhead);
  for (int order = 2; order <= order_; ++order) {
    MakeRoom(order);
    const PageVector<uint32_t>& table = tables_[order - 1];
    PageVector<CountedNgram>& ngrams = ngrams_[order - 1];
    for (size_t i = 0; i < size; ++i)
      slots[i] = SlotOf(shorter[i], batch_[i], table.size());
    longer[0] = last_[order - 1];
    for (size_t i = 0; i < size; ++i) {
      __builtin_prefetch(&table[slots[i + 2 * kLookAhead]]);
      if (const uint32_t ahead = table[slots[i + kLookAhead]]) {
        __builtin_prefetch(&ngrams[ahead - 1]);
      }
      longer[i + 1] = kAbsent;
      if (shorter[i] == kAbsent || batch_[i] == kSentenceStart) continue;
      longer[i + 1] = FindOrAdd(order, slots[i],
                                {shorter[i], batch_[i], shorter[i + 1], 0, 0});
      CountOne(&ngrams[longer[i + 1]].count);
    }
    last_[order - 1] = longer.back();
    shorter.swap(longer);
  }
  batch_.clear();
}

void NgramCounts::Finish() {
  CountBatch();
  for (PageVector<uint32_t>& table : tables_) table.Free();
}

}  // namespace tf_ctc::ngram
