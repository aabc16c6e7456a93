#include "cc/ngram/ngram_builder.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace tf_ctc::ngram {

uint32_t NgramBuilder::AddWord(std::string_view word, NgramScores scores) {
  ++facts_.counts[0];
  const uint32_t known = words_.Find(HashBytes(word));
  if (known < kFirstPlainWord) {
    // SRILM adds its own <unk> to a corpus that has <UNK>.
    const bool again = std::exchange(has_mark_[known], true);
    if (!again || scores.log_prob > unigrams_[known].log_prob) {
      unigrams_[known] = scores;
    }
    return known;
  }
  if (known != kAbsent) return kAbsent;
  unigrams_.push_back(scores);
  return words_.Add(word);
}

void NgramBuilder::AddNgram(const uint32_t* words, int order,
                            NgramScores scores) {
  if (words[order - 1] == kSentenceEnd) facts_.scores_sentence_end = true;
  AddKey(KeyOf(words, order), order, scores);
}

void NgramBuilder::AddKey(uint64_t key, int order, NgramScores scores) {
  NgramList& list = ngrams_[order - 1];
  const uint8_t part = key >> (64 - NgramList::kPartBits);
  list.parts[part].push_back({key, scores});
  list.part_of_each.push_back(part);
  ++facts_.counts[order - 1];
}

void NgramBuilder::SetOrigin(const ModelOrigin& origin,
                             std::string_view vocabulary) {
  origin_.assign(BytesOf(&origin, 1)).append(vocabulary);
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

// The part must still be in the order in which it was added.
Status NgramBuilder::RepeatedEntry(int order, size_t part, uint64_t key) const {
  const NgramList& list = ngrams_[order - 1];
  size_t number = 0;
  for (size_t place = 0, seen = 0; seen < 2; ++number) {
    if (list.part_of_each[number] != part) continue;
    seen += list.parts[part][place++].key == key;
  }
  return InvalidArgument("entry ", number, " of the ", order,
                         "-grams repeats an earlier one");
}

// Keys are spread evenly, so a counting sort on their next bits leaves only a
// few neighbours to put in order.
Status NgramBuilder::Sort(int order) {
  NgramList& list = ngrams_[order - 1];
  const uint64_t count = facts_.counts[order - 1];
  const uint64_t homes = facts_.homes[order - 1] = count + count / 6 + 1;
  uint64_t free = 0;
  std::vector<size_t> ends;
  std::vector<Ngram> sorted;
  for (size_t number = 0; number < list.parts.size(); ++number) {
    const PageVector<Ngram>& part = list.parts[number];
    const auto bin = [&](const Ngram& ngram) {
      return ScaleHash(ngram.key << NgramList::kPartBits, part.size());
    };
    ends.assign(part.size() + 1, 0);
    sorted.resize(part.size());
    for (const Ngram& ngram : part) ++ends[bin(ngram) + 1];
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    for (const Ngram& ngram : part) sorted[ends[bin(ngram)]++] = ngram;
    for (size_t i = 0; i < sorted.size(); ++i) {
      const Ngram moving = sorted[i];
      size_t hole = i;
      for (; hole > 0 && sorted[hole - 1].key >= moving.key; --hole) {
        if (sorted[hole - 1].key == moving.key) {
          return RepeatedEntry(order, number, moving.key);
        }
        sorted[hole] = sorted[hole - 1];
      }
      sorted[hole] = moving;
    }
    for (size_t i = 0; i < sorted.size(); ++i) {
      part[i] = sorted[i];
      free = std::max(free, ScaleHash(sorted[i].key, homes)) + 1;
    }
  }
  list.part_of_each.Free();
  list.slots = std::max(free, homes) + 1;
  return {};
}

Status NgramBuilder::Plan(int order, uint64_t* bytes) {
  order_ = order;
  words_.EndLookups();
  FillMissingMarks();
  std::vector<TrieWord> words;
  words.reserve(unigrams_.size());
  for (uint32_t word = kFirstPlainWord; word < unigrams_.size(); ++word) {
    words.push_back({words_.Spelling(word), word, unigrams_[word].log_prob});
  }
  trie_.emplace(std::move(words));
  words_ = {};
  std::vector<uint64_t> sizes = {
      sizeof facts_ + origin_.size(), BytesOf(unigrams_).size(),
      BytesOf(trie_->nodes).size(), trie_->bytes.size()};
  for (int n = 2; n <= order; ++n) {
    CTC_RETURN_IF_ERROR(Sort(n));
    sizes.push_back(ngrams_[n - 1].slots * SlotBytes(n == order));
  }
  const uint64_t version = origin_.empty() ? 1 : 2;
  *bytes = writer_.emplace(TableKind::kLanguageModel, version, sizes).bytes();
  return {};
}

template <size_t kSlotBytes>
void NgramBuilder::WriteSlots(int order, char* memory) {
  NgramList& list = ngrams_[order - 1];
  uint64_t free = 0;
  const auto skip_to = [&](uint64_t slot) {
    for (; free < slot; ++free)
      std::memset(memory + free * kSlotBytes, 0xff, kSlotBytes);
  };
  for (PageVector<Ngram>& part : list.parts) {
    for (const Ngram& ngram : part) {
      skip_to(ScaleHash(ngram.key, facts_.homes[order - 1]));
      std::memcpy(memory + free++ * kSlotBytes, &ngram, kSlotBytes);
    }
    part.Free();
  }
  skip_to(list.slots);
}

void NgramBuilder::Write(void* memory) {
  writer_->Begin(memory);
  writer_->Copy(kFacts, std::string(BytesOf(&facts_, 1)) + origin_);
  writer_->Copy(kUnigrams, BytesOf(unigrams_));
  writer_->Copy(kTrieNodes, BytesOf(trie_->nodes));
  writer_->Copy(kTrieBytes, BytesOf(trie_->bytes));
  trie_.reset();
  for (int n = 2; n <= order_; ++n) {
    char* const slots = writer_->section(kFirstSlots + n - 2);
    n == order_ ? WriteSlots<12>(n, slots) : WriteSlots<16>(n, slots);
  }
  writer_->End();
}

}  // namespace tf_ctc::ngram
