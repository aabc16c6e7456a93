// The tokens on a beam's best paths, with their times.
#ifndef CC_CPU_SEARCH_PATH_LOG_H_
#define CC_CPU_SEARCH_PATH_LOG_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "cc/core/span.h"
#include "cc/text/words.h"

namespace tf_ctc::cpu {

inline constexpr int32_t kNoEntry = -1;

struct PathEntry {
  int32_t previous;  // The entry of the token before it.
  int32_t label;
  int32_t start;
  int32_t end;
  float probabilities;  // The token's probability, summed over its frames.
};

// An append-only store of tokens. Each entry links to the token before it, so
// paths share their common beginnings.
//
// In streaming, each step inherits the entries of the earlier steps and adds
// its own. It reads the inherited entries only to compact them. They come from
// the caller and are not validated up front, so Compact and Trace check every
// link that they follow.
class PathLog {
 public:
  // `inherited` must outlive its use here.
  void Reset(Span<PathEntry> inherited, int64_t size_after_compacting);

  int64_t size() const { return inherited_.size() + added_.size(); }
  int64_t size_after_compacting() const { return size_after_compacting_; }

  // The whole log is `inherited()` followed by `added()`.
  std::string_view inherited() const { return inherited_.bytes(); }
  const std::vector<PathEntry>& added() const { return added_; }

  int32_t Add(const PathEntry& entry) {
    added_.push_back(entry);
    return size() - 1;
  }

  // Whether the log has grown enough for Compact to cost O(1) per new entry.
  bool NeedsCompacting() const {
    return size() > 2 * size_after_compacting_ + kSpareEntries;
  }

  // Drops every entry that cannot be reached from `links`, and updates `links`
  // to the new entry numbers.
  void Compact(const std::vector<int32_t*>& links);

  // Fills `tokens` with the path that ends in `last`, in time order. Returns
  // false if a link or a label is out of range.
  bool Trace(PathEntry last, int32_t classes,
             std::vector<TimedToken>* tokens) const;

 private:
  static constexpr int64_t kSpareEntries = 512;

  PathEntry operator[](size_t i) const {
    return i < inherited_.size() ? inherited_[i]
                                 : added_[i - inherited_.size()];
  }

  Span<PathEntry> inherited_;
  std::vector<PathEntry> added_;
  int64_t size_after_compacting_ = 0;
};

}  // namespace tf_ctc::cpu

#endif  // CC_CPU_SEARCH_PATH_LOG_H_
