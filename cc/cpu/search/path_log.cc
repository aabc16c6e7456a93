#include "cc/cpu/search/path_log.h"

#include <algorithm>
#include <new>

namespace tf_ctc::cpu {
namespace {

constexpr size_t kMaxLiveEntries = 1 << 29;  // Keeps links within int32.

}  // namespace

void PathLog::Reset(Span<PathEntry> inherited, int64_t size_after_compacting) {
  inherited_ = inherited;
  added_.clear();
  size_after_compacting_ = size_after_compacting;
}

void PathLog::Compact(const std::vector<int32_t*>& links) {
  // An invalid link is renumbered to kBroken, so that Trace still reports it.
  constexpr int32_t kBroken = kNoEntry - 1;
  constexpr int32_t kLive = 0;
  const int32_t count = size();
  std::vector<int32_t> renumbered(count, kNoEntry);
  const auto follow = [&](int32_t link, int32_t from) {
    if (link >= 0 && link < from) renumbered[link] = kLive;
  };
  const auto renumber = [&](int32_t link, int32_t from) {
    if (link == kNoEntry) return kNoEntry;
    return link >= 0 && link < from ? renumbered[link] : kBroken;
  };
  for (const int32_t* link : links) follow(*link, count);
  size_t live = 0;
  for (int32_t i = count; i-- > 0;) {
    if (renumbered[i] != kLive) continue;
    follow((*this)[i].previous, i);
    ++live;
  }
  if (live > kMaxLiveEntries) throw std::bad_alloc();
  std::vector<PathEntry> kept;
  kept.reserve(2 * live + 2 * kSpareEntries);
  for (int32_t i = 0; i < count; ++i) {
    if (renumbered[i] != kLive) continue;
    renumbered[i] = kept.size();
    PathEntry& entry = kept.emplace_back((*this)[i]);
    entry.previous = renumber(entry.previous, i);
  }
  for (int32_t* link : links) *link = renumber(*link, count);
  inherited_ = {};
  added_.swap(kept);
  size_after_compacting_ = live;
}

bool PathLog::Trace(PathEntry last, int32_t classes,
                    std::vector<TimedToken>* tokens) const {
  for (int64_t at = size();; last = (*this)[at = last.previous]) {
    if (last.label < 0 || last.label >= classes) return false;
    tokens->push_back({{last.start, last.end, int64_t{last.end} - last.start,
                        last.probabilities},
                       last.label});
    if (last.previous == kNoEntry) break;
    if (last.previous < 0 || last.previous >= at) return false;
  }
  std::reverse(tokens->begin(), tokens->end());
  return true;
}

}  // namespace tf_ctc::cpu
