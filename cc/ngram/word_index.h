// Numbers the words of a model that is being built.
#ifndef CC_NGRAM_WORD_INDEX_H_
#define CC_NGRAM_WORD_INDEX_H_

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cc/core/hash.h"
#include "cc/ngram/ngram_model.h"

namespace tf_ctc::ngram {

// It starts out with <unk>, <s> and </s>, and with <UNK> as another name for
// <unk>. Words are told apart by their HashBytes alone.
class WordIndex {
 public:
  WordIndex() : entries_(64), starts_{0} {
    for (const std::string_view mark : kSpecialWords) Add(mark);
    AddAlias("<UNK>", kUnknownWord);
  }

  size_t size() const { return starts_.size() - 1; }

  std::string_view Spelling(uint32_t word) const {
    return {&spellings_[starts_[word]], starts_[word + 1] - starts_[word]};
  }

  // Gives kAbsent for a word that has not been added.
  uint32_t Find(uint64_t hash) const { return entries_[IndexOf(hash)].word; }
  void Prefetch(uint64_t hash) const {
    __builtin_prefetch(&entries_[hash & (entries_.size() - 1)]);
  }

  // Gives the next number to a word that is not there yet.
  uint32_t Add(std::string_view word) {
    if (size() + 1 >= kAbsent) throw std::length_error("too many words");
    spellings_ += word;
    starts_.push_back(spellings_.size());
    AddAlias(word, size() - 1);
    return size() - 1;
  }

  void AddAlias(std::string_view name, uint32_t word) {
    const uint64_t hash = HashBytes(name);
    entries_[IndexOf(hash)] = {hash, word};
    if (2 * size() <= entries_.size()) return;
    const std::vector<Entry> old =
        std::exchange(entries_, std::vector<Entry>(2 * entries_.size()));
    for (const Entry& entry : old) {
      if (entry.word != kAbsent) entries_[IndexOf(entry.hash)] = entry;
    }
  }

  // Frees the hash table. Only the spellings can be asked for afterwards.
  void EndLookups() { std::vector<Entry>().swap(entries_); }

 private:
  struct Entry {
    uint64_t hash = 0;
    uint32_t word = kAbsent;
  };

  size_t IndexOf(uint64_t hash) const {
    const size_t mask = entries_.size() - 1;
    size_t at = hash & mask;
    while (entries_[at].word != kAbsent && entries_[at].hash != hash) {
      at = (at + 1) & mask;
    }
    return at;
  }

  std::vector<Entry> entries_;
  std::string spellings_;
  std::vector<size_t> starts_;  // Of each word in `spellings_`, and the end.
};

}  // namespace tf_ctc::ngram

#endif  // CC_NGRAM_WORD_INDEX_H_
