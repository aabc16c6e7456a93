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
  float probabilities;  // The sum over its frames.
};

// A stream's step appends to the entries that it inherits, and reads them only
// to compact. Links from outside are followed with care: they are not checked.
class PathLog {
 public:
  // `inherited` must outlive its use here.
  void Reset(Span<PathEntry> inherited, int64_t size_after_compacting);

  int64_t size() const { return inherited_.size() + added_.size(); }
  int64_t size_after_compacting() const { return size_after_compacting_; }

  // The entries are these bytes, followed by those.
  std::string_view inherited() const { return inherited_.bytes(); }
  const std::vector<PathEntry>& added() const { return added_; }

  int32_t Add(const PathEntry& entry) {
    added_.push_back(entry);
    return size() - 1;
  }

  // Whether enough entries are new for Compact to cost O(1) for each.
  bool NeedsCompacting() const {
    return size() > 2 * size_after_compacting_ + kSpareEntries;
  }

  // Drops every entry that none of `links` leads to, and renumbers those.
  void Compact(const std::vector<int32_t*>& links);

  // The tokens up to `last`. False if a link or a label is out of range.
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
