// A map from hashes to small numbers, which can be emptied in constant time.
#ifndef CC_DECODER_HASH_SLOTS_H_
#define CC_DECODER_HASH_SLOTS_H_

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace tf_ctc::decoder {

class HashSlots {
 public:
  static constexpr int32_t kNone = -1;

  // Empties the map, and makes room for `count` keys.
  void Clear(size_t count) {
    const size_t size = size_t{4} << (63 - __builtin_clzll(count | 1));
    mask_ = size - 1;
    if (slots_.size() < size) slots_.resize(size);
    // A slot is in use if it has the current round's number.
    if (++round_ > 0) return;
    slots_.assign(slots_.size(), {});
    round_ = 1;
  }

  // Makes room for `count` keys in all, and keeps those that are there.
  void Reserve(size_t count) {
    if (2 * count > mask_) Grow(count);
  }

  // A new key has the value kNone.
  int32_t& operator[](uint64_t key) {
    Slot& slot = slots_[Find(key)];
    if (slot.round != round_) slot = {key, round_, kNone};
    return slot.value;
  }

  int32_t Get(uint64_t key) const {
    const Slot& slot = slots_[Find(key)];
    return slot.round == round_ ? slot.value : kNone;
  }

 private:
  struct Slot {
    uint64_t key = 0;
    uint32_t round = 0;
    int32_t value = 0;
  };

  [[gnu::noinline]] void Grow(size_t count) {
    const std::vector<Slot> old(slots_.begin(), slots_.begin() + mask_ + 1);
    const uint32_t old_round = round_;
    Clear(2 * count);
    for (const Slot& slot : old) {
      if (slot.round == old_round) (*this)[slot.key] = slot.value;
    }
  }

  size_t Find(uint64_t key) const {
    size_t at = key & mask_;
    while (slots_[at].round == round_ && slots_[at].key != key)
      at = (at + 1) & mask_;
    return at;
  }

  std::vector<Slot> slots_;
  size_t mask_ = 0;
  uint32_t round_ = 0;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_HASH_SLOTS_H_
