// 64-bit hashes. Stored tables depend on their values, so they never change.
#ifndef CC_CORE_HASH_H_
#define CC_CORE_HASH_H_

#include <cstdint>
#include <cstring>
#include <string_view>

namespace tf_ctc {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

// Mix is one-to-one in each argument, so changing a single value always changes
// the result.
inline uint64_t Mix(uint64_t hash, uint64_t value) {
  uint64_t x = (hash ^ value) * 0x9e3779b97f4a7c15 + 0x632be59bd9b4e019;
  x = (x ^ x >> 32) * 0xd6e8feb86659fd93;
  return x ^ x >> 29;
}

// Gives `hash ^ value` back from the result of Mix. Its factors are the
// inverses of Mix's, modulo 2^64.
inline uint64_t Unmix(uint64_t x) {
  x = (x ^ x >> 29 ^ x >> 58) * 0xcfee444d8b59a89b;
  return ((x ^ x >> 32) - 0x632be59bd9b4e019) * 0xf1de83e19937733d;
}

inline uint64_t HashBytes(std::string_view bytes, uint64_t hash = 0) {
  const auto load = [&](size_t at, auto value) {
    std::memcpy(&value, bytes.data() + at, sizeof value);
    return uint64_t{value};
  };
  const size_t size = bytes.size();
  hash += size * 0xa0761d6478bd642f;
  if (size >= 8) {
    for (size_t i = 0; i + 8 < size; i += 8) {
      hash = Mix(hash, load(i, uint64_t{}));
    }
    return Mix(hash, load(size - 8, uint64_t{}));
  }
  if (size >= 4) {
    return Mix(hash, load(0, uint32_t{}) | load(size - 4, uint32_t{}) << 32);
  }
  if (size == 0) return Mix(hash, 0);
  return Mix(hash, load(0, uint8_t{}) | load(size / 2, uint8_t{}) << 8 |
                       load(size - 1, uint8_t{}) << 16);
}

// Maps a hash to [0, count), keeping the order of hashes.
inline uint64_t ScaleHash(uint64_t hash, uint64_t count) {
#ifdef __wasm__
  // WebAssembly has no wide product, and no table there has 2^32 slots.
  return ((hash >> 32) * count + ((hash & 0xffffffff) * count >> 32)) >> 32;
#else
  return static_cast<unsigned __int128>(hash) * count >> 64;
#endif
}

}  // namespace tf_ctc

#endif  // CC_CORE_HASH_H_
