// The tokens on a beam's best paths, with their times.
#ifndef CC_DECODER_PATH_LOG_H_
#define CC_DECODER_PATH_LOG_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "cc/core/decoding.h"
#include "cc/core/span.h"
#include "cc/unicode/words.h"

namespace tf_ctc::decoder {

inline constexpr int32_t kNoEntry = -1;

struct PathEntry {
  int32_t previous;  // The entry of the token before it.
  int32_t label;
  int32_t start;
  int32_t end;
  float probabilities;  // The token's probability, summed over its frames.
  Evidence evidence = {};
};

// The best single path to a prefix. Its earlier tokens are in the PathLog.
struct Path {
  double score;
  int32_t previous;
  int32_t start;  // Of the last token. It is negative if there is none.
  int32_t end;
  float probabilities;
};

inline constexpr Path kNoPath = {kImpossible, kNoEntry, -1, -1, 0};

// Another way to arrive at some point of a path, and what it adds to the
// scores. The log holds it as an entry with a negative label.
struct LatticeArc {
  int32_t previous;
  float score, acoustic_score, lm_score;
};

// The links into the log of prefixes that each have two best paths.
template <class Prefix>
std::vector<int32_t*> LinksOf(std::vector<Prefix>* prefixes) {
  std::vector<int32_t*> links;
  for (Prefix& prefix : *prefixes) {
    links.insert(links.end(),
                 {&prefix.to_blank.previous, &prefix.to_label.previous});
  }
  return links;
}

// An append-only store of tokens. Each entry links to the token before it, so
// paths share their common beginnings.
//
// In streaming, each step inherits the entries of the earlier steps and adds
// its own. Most steps never read the inherited entries, so their checksum is
// verified only when they are compacted or a result is wanted. A forged
// checksum does no harm, since Compact and Trace check every link that they
// follow.
class PathLog {
 public:
  // `inherited` must outlive its use here.
  void Reset(Span<PathEntry> inherited, int64_t size_after_compacting,
             uint64_t checksum);

  // Starts with entries of its own.
  void Reset(std::vector<PathEntry> entries) {
    Reset({}, entries.size(), 0);
    added_ = std::move(entries);
  }

  int64_t size() const { return inherited_.size() + added_.size(); }
  size_t bytes() const { return added_.capacity() * sizeof(PathEntry); }
  int64_t size_after_compacting() const { return size_after_compacting_; }

  // The whole log is `inherited()` followed by `added()`.
  std::string_view inherited() const { return inherited_.bytes(); }
  const std::vector<PathEntry>& added() const { return added_; }

  // The checksum of the whole log. It reads only the added entries.
  uint64_t Checksum() const;
  // Reads the inherited entries, after which `is_damaged` is up to date.
  void Verify();
  bool is_damaged() const { return is_damaged_; }

  int32_t Add(const PathEntry& entry) {
    added_.push_back(entry);
    return size() - 1;
  }

  // Returns a link that leads to `previous` or, if a trace takes the arc, to
  // the arc's own.
  int32_t AddArc(int32_t previous, const LatticeArc& arc);
  LatticeArc ArcAt(int32_t link) const;

  // Whether the log has grown enough for Compact to cost O(1) per new entry.
  bool NeedsCompacting() const {
    return size() > 2 * size_after_compacting_ + kSpareEntries;
  }

  // Drops every entry that cannot be reached from `links`, and updates `links`
  // to the new entry numbers.
  void Compact(const std::vector<int32_t*>& links);

  // Drops the first `count` tokens of the paths in `links`, which must have
  // been traced, and the arcs that reach back into those tokens. It then
  // compacts.
  void ForgetFirstTokens(size_t count, const std::vector<int32_t*>& links);

  // Fills `tokens` with the path that ends in `last`, in time order, or with
  // the `most` last of them. Returns false if a link or a label is out of
  // range.
  //
  // It takes the arcs in `taken`, which go from the latest to the earliest,
  // and lists in `passed` those that it meets before all of these in time.
  bool Trace(PathEntry last, int32_t classes, std::vector<TimedToken>* tokens,
             const std::vector<int32_t>& taken = {},
             std::vector<int32_t>* passed = nullptr,
             size_t most = SIZE_MAX) const;

 private:
  static constexpr int64_t kSpareEntries = 512;

  void Replace(std::vector<PathEntry> entries);
  PathEntry operator[](size_t i) const {
    return i < inherited_.size() ? inherited_[i]
                                 : added_[i - inherited_.size()];
  }

  Span<PathEntry> inherited_;
  std::vector<PathEntry> added_;
  int64_t size_after_compacting_ = 0;
  uint64_t inherited_checksum_ = 0;
  bool is_damaged_ = false;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_PATH_LOG_H_
