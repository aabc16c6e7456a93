#include "cc/decoder/path_log.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "cc/core/hash.h"

namespace tf_ctc::decoder {
namespace {

constexpr size_t kMaxLiveEntries = 1 << 29;  // Keeps links within int32.

bool IsArc(const PathEntry& entry) { return entry.label < 0; }

// An arc's label encodes its own link, which may be kNoEntry. This goes both
// ways.
int32_t ArcLink(int32_t label_or_link) {
  return -2 - std::clamp(label_or_link, -INT32_MAX + 2, INT32_MAX - 2);
}

// It goes on from the checksum of the entries before these.
uint64_t ChecksumOf(std::string_view entries, uint64_t checksum) {
  for (size_t at = 0; at < entries.size(); at += sizeof(PathEntry))
    checksum = HashBytes(entries.substr(at, sizeof(PathEntry)), checksum);
  return checksum;
}

}  // namespace

int32_t PathLog::AddArc(int32_t previous, const LatticeArc& arc) {
  static_assert(sizeof(PathEntry) >= sizeof previous + sizeof arc);
  PathEntry entry = {previous, 0, 0, 0, 0};
  std::memcpy(reinterpret_cast<char*>(&entry) + sizeof previous, &arc,
              sizeof arc);
  entry.label = ArcLink(arc.previous);
  return Add(entry);
}

LatticeArc PathLog::ArcAt(int32_t link) const {
  const PathEntry entry = (*this)[link];
  LatticeArc arc;
  std::memcpy(&arc, reinterpret_cast<const char*>(&entry) + sizeof link,
              sizeof arc);
  arc.previous = ArcLink(entry.label);
  return arc;
}

void PathLog::Reset(Span<PathEntry> inherited, int64_t size_after_compacting,
                    uint64_t checksum) {
  inherited_ = inherited;
  added_.clear();
  size_after_compacting_ = size_after_compacting;
  inherited_checksum_ = checksum;
  is_damaged_ = false;
}

uint64_t PathLog::Checksum() const {
  return ChecksumOf(BytesOf(added_), inherited_checksum_);
}

void PathLog::Verify() {
  is_damaged_ |= ChecksumOf(inherited(), 0) != inherited_checksum_;
}

void PathLog::Replace(std::vector<PathEntry> entries) {
  Verify();
  inherited_ = {};
  inherited_checksum_ = 0;
  added_ = std::move(entries);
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
    const PathEntry entry = (*this)[i];
    follow(entry.previous, i);
    if (IsArc(entry)) follow(ArcLink(entry.label), i);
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
    if (IsArc(entry))
      entry.label =
          ArcLink(std::max(renumber(ArcLink(entry.label), i), kNoEntry));
  }
  for (int32_t* link : links) *link = renumber(*link, count);
  Replace(std::move(kept));
  size_after_compacting_ = live;
}

void PathLog::ForgetFirstTokens(size_t count,
                                const std::vector<int32_t*>& links) {
  if (count == 0) return Compact(links);
  // Each entry's link in the new log. A path that misses the cut is lost.
  constexpr int32_t kLost = kNoEntry - 1;
  std::vector<int32_t> renumbered(size(), kLost), tokens;
  for (const int32_t* link : links) {
    tokens.clear();
    for (int64_t at = *link, after = size(); at >= 0 && at < after;
         at = (*this)[after = at].previous) {
      if (!IsArc((*this)[at])) tokens.push_back(at);
    }
    if (tokens.size() >= count)
      renumbered[tokens[tokens.size() - count]] = kNoEntry;
  }
  const auto renumber = [&](int32_t link, int64_t from) {
    return link >= 0 && link < from ? renumbered[link] : kLost;
  };
  std::vector<PathEntry> kept;
  for (int64_t i = 0; i < size(); ++i) {
    PathEntry entry = (*this)[i];
    if (renumbered[i] == kNoEntry ||
        (entry.previous = renumber(entry.previous, i)) == kLost)
      continue;
    if (IsArc(entry)) {
      const int32_t other = renumber(ArcLink(entry.label), i);
      renumbered[i] = entry.previous;
      if (other == kLost) continue;
      entry.label = ArcLink(other);
    }
    renumbered[i] = kept.size();
    kept.push_back(entry);
  }
  for (int32_t* link : links)
    *link = std::max(renumber(*link, size()), kNoEntry);
  Replace(std::move(kept));
  Compact(links);
}

bool PathLog::Trace(PathEntry last, int32_t classes,
                    std::vector<TimedToken>* tokens,
                    const std::vector<int32_t>& taken,
                    std::vector<int32_t>* passed, size_t most) const {
  if (IsArc(last)) return false;
  auto next_taken = taken.begin();
  for (int64_t at = size();; last = (*this)[at = last.previous]) {
    if (last.label >= classes) return false;
    if (!IsArc(last)) {
      TimedToken token = {{last.start, last.end, int64_t{last.end} - last.start,
                           last.probabilities},
                          last.label,
                          last.evidence};
      // Across an arc the times come from two paths, and could overlap.
      if (!taken.empty() && !tokens->empty()) {
        token.end =
            std::min(token.end, std::max<int64_t>(tokens->back().start, 1));
        token.start = std::min(token.start, token.end - 1);
      }
      tokens->push_back(token);
    } else if (next_taken == taken.end()) {
      if (passed) passed->push_back(at);
    } else if (at == *next_taken) {
      ++next_taken;
      last.previous = ArcLink(last.label);
    }
    if (last.previous == kNoEntry || tokens->size() == most) break;
    if (last.previous < 0 || last.previous >= at) return false;
  }
  std::reverse(tokens->begin(), tokens->end());
  return true;
}

}  // namespace tf_ctc::decoder
