// A regular expression that the whole text must match, as an automaton over a
// vocabulary's tokens.
#ifndef CC_DECODER_PATTERN_H_
#define CC_DECODER_PATTERN_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "cc/core/status.h"
#include "cc/cpu/per_process.h"
#include "cc/regex/character_automaton.h"
#include "cc/unicode/words.h"

namespace tf_ctc::decoder {

// Its states are called positions, and a match can be reached from each that it
// leads to. Classes that it never tells apart share a symbol.
class Pattern {
 public:
  static constexpr int32_t kStart = 0, kNoClass = -1;

  struct Symbol {
    std::vector<int32_t> classes;
    bool has_letters;  // Whether they write anything but spaces.
  };

  static Status Compile(std::string_view source, const Spellings& spellings,
                        Pattern* pattern);

  uint64_t fingerprint() const { return fingerprint_; }
  const Transitions& transitions() const { return transitions_; }
  const std::vector<Symbol>& symbols() const { return symbols_; }
  int32_t SymbolOf(int32_t c) const { return symbol_of_[c]; }

  bool Has(uint32_t position) const {
    return position < distances_.size() && distances_[position].frames >= 0;
  }
  bool Accepts(int32_t position) const {
    return distances_[position].frames == 0;
  }

  // The fewest further frames in which the text can become a match. `running`
  // is the class that the last frame emitted, if a repeat of it needs a blank.
  int32_t FramesToEnd(int32_t position, int32_t running) const {
    const Distance& distance = distances_[position];
    return distance.frames +
           (running != kNoClass && running == distance.only_class);
  }

 private:
  struct Distance {
    int32_t frames = -1;
    // If all the shortest ways to a match start with one class, this is it.
    int32_t only_class = kNoClass;
  };

  void FindDistances(const Transitions& all, const std::vector<bool>& accepts);

  uint64_t fingerprint_ = 0;
  Transitions transitions_;  // Their labels are symbols.
  std::vector<Symbol> symbols_;
  std::vector<int32_t> symbol_of_;
  std::vector<Distance> distances_;
};

// Keeps a vocabulary's recent patterns, since requests repeat a few of them.
class PatternCache {
 public:
  // An empty source gives null.
  Status Get(std::string_view source, const Spellings& spellings,
             std::shared_ptr<const Pattern>* pattern);

 private:
  static constexpr size_t kMostPatterns = 256, kMostPositions = 1 << 22;

  struct Recent {
    std::mutex mutex;
    std::unordered_map<uint64_t, std::shared_ptr<const Pattern>> patterns;
    size_t positions = 0;
  };

  cpu::PerProcess<Recent> recent_;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_PATTERN_H_
