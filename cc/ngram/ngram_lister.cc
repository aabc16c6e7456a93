#include "cc/ngram/ngram_lister.h"

#include <algorithm>
#include <optional>
#include <tuple>

namespace tf_ctc::ngram {
namespace {

// Some pruning keeps "a b c" but drops "b c". Then the first word has to be
// guessed, and this many guesses take a few seconds.
constexpr int64_t kMostGuesses = int64_t{1} << 27;

}  // namespace

NgramLister::NgramLister(const NgramModel& model)
    : model_(model),
      spellings_(model.word_count()),
      guesses_left_(kMostGuesses) {
  std::copy(std::begin(kSpecialWords), std::end(kSpecialWords),
            spellings_.begin());
  model.ForEachWord(
      [&](std::string_view text, uint32_t word) { spellings_[word] = text; });
  for (uint32_t word = 0; word < spellings_.size(); ++word) {
    word_keys_.emplace_back(KeyOf(&word, 1), word);
  }
  std::sort(word_keys_.begin(), word_keys_.end());
  while (word_mask_ < spellings_.size()) word_mask_ = 2 * word_mask_ + 1;
}

void NgramLister::Spell(int order, uint32_t slot, uint32_t* words) const {
  for (; order > 1; --order) {
    const Link link = links_[order][slot];
    if (link.rest == kAbsent) {
      const auto found =
          std::lower_bound(unlinked_[order].begin(), unlinked_[order].end(),
                           std::pair(slot, Words()));
      std::copy_n(found->second.begin(), order, words);
      return;
    }
    *words++ = link.first_word;
    slot = link.rest;
  }
  *words = slot;
}

// Fills `words` with each sequence that has the key, and calls `found(slot)`
// until that returns true. The first `gaps` words are guessed, and the next is
// followed by the n-gram in that slot.
template <class Found>
bool NgramLister::ForEachReading(uint64_t key, int order, int gaps,
                                 uint32_t* words, Found found) {
  // ExtendKey has cleared the last bit.
  for (const uint64_t mixed : {Unmix(key), Unmix(key | 1)}) {
    if (gaps > 0) {
      for (words[0] = mixed & 1;
           words[0] < spellings_.size() && --guesses_left_ > 0; words[0] += 2) {
        if (ForEachReading(mixed ^ words[0], order - 1, gaps - 1, words + 1,
                           found))
          return true;
      }
      continue;
    }
    const uint64_t lowest = mixed & ~word_mask_, highest = mixed | word_mask_;
    const auto offer = [&](uint64_t rest_key, uint32_t slot) {
      if ((mixed ^ rest_key) >= spellings_.size()) return false;
      words[0] = mixed ^ rest_key;
      Spell(order - 1, slot, words + 1);
      return found(slot);
    };
    if (order == 2) {
      auto word = std::lower_bound(word_keys_.begin(), word_keys_.end(),
                                   std::pair(lowest, 0u));
      for (; word != word_keys_.end() && word->first <= highest; ++word) {
        if (offer(word->first, word->second)) return true;
      }
      continue;
    }
    // An empty slot can lie between two keys of the range.
    const size_t last_home = model_.HomeOf(order - 1, highest);
    for (size_t slot = model_.HomeOf(order - 1, lowest);
         slot < model_.slot_count(order - 1); ++slot) {
      const uint64_t rest_key = model_.KeyAt(order - 1, slot);
      if (rest_key > highest && slot >= last_home) break;
      if (rest_key != kEmptyKey && offer(rest_key, slot)) return true;
    }
  }
  return false;
}

// In a huge model a wrong reading can have the same key. The right one is told
// apart by its context, which toolkits never prune before the n-gram itself.
Status NgramLister::Recover(uint64_t key, Words* words, Link* link) {
  std::optional<std::pair<Words, Link>> without_context;
  for (int gaps = 0; gaps <= order_ - 2; ++gaps) {
    const auto found = [&](uint32_t rest) {
      *link = {(*words)[0], gaps == 0 ? rest : kAbsent};
      if (order_ == 2 ||
          model_.HasKey(order_ - 1, KeyOf(words->data(), order_ - 1)))
        return true;
      if (!without_context) without_context = {*words, *link};
      return false;
    };
    if (ForEachReading(key, order_, gaps, words->data(), found)) return {};
  }
  if (!without_context || guesses_left_ <= 0) {
    return InvalidArgument(
        "the model lacks the shorter forms of too many n-grams for their words "
        "to be recovered from their hashes; use the ARPA file that it came "
        "from");
  }
  std::tie(*words, *link) = *without_context;
  return {};
}

Status NgramLister::Next(Ngram* ngram) {
  if (model_.origin().has_kenlm_keys) {
    return InvalidArgument(
        "a KenLM probing binary holds only hashes of its n-grams, so they "
        "cannot be listed; use the ARPA file that it was made from");
  }
  while (order_ <= model_.order()) {
    const size_t slots =
        order_ > 1 ? model_.slot_count(order_) : order_ * spellings_.size();
    if (slot_ == slots) {
      slot_ = 0;
      if (++order_ > 1 && order_ < model_.order())
        links_[order_].resize(model_.slot_count(order_));
      continue;
    }
    const uint32_t slot = slot_++;
    if (order_ == 1) {
      // A model that does not score the end of a sentence must not gain a </s>.
      if (slot == kSentenceEnd && !model_.scores_sentence_end()) continue;
      *ngram = {1, {slot}, model_.Unigram(slot)};
      return {};
    }
    const uint64_t key = model_.KeyAt(order_, slot);
    if (key == kEmptyKey) continue;
    *ngram = {order_, {}, model_.ScoresAt(order_, slot)};
    Link link;
    CTC_RETURN_IF_ERROR(Recover(key, &ngram->words, &link));
    if (order_ < model_.order()) {
      links_[order_][slot] = link;
      if (link.rest == kAbsent)
        unlinked_[order_].emplace_back(slot, ngram->words);
    }
    return {};
  }
  ngram->order = order_;
  return {};
}

}  // namespace tf_ctc::ngram
