#include "cc/labels/prefix_tree.h"

#include <algorithm>
#include <new>

namespace tf_ctc::cpu {
namespace {

constexpr size_t kSpareNodes = 8192;
constexpr size_t kMaxLiveNodes = 1 << 29;  // Keeps node numbers within int32.

}  // namespace

void PrefixTree::Clear() {
  nodes_.assign(1, Node());
  compact_at_ = kSpareNodes;
}

std::vector<int32_t> PrefixTree::Labels(int32_t node) const {
  std::vector<int32_t> labels;
  for (; node != kRoot; node = nodes_[node].parent) {
    labels.push_back(nodes_[node].label);
  }
  std::reverse(labels.begin(), labels.end());
  return labels;
}

const std::vector<int32_t>& PrefixTree::Compact() {
  constexpr int32_t kLive = 0;
  const auto size = static_cast<int32_t>(nodes_.size());
  renumbered_.assign(size, kNone);
  for (int32_t node = size - 1; node > kRoot; --node) {
    if (nodes_[node].place != kNone || renumbered_[node] == kLive) {
      renumbered_[node] = renumbered_[nodes_[node].parent] = kLive;
    }
  }
  renumbered_[kRoot] = kRoot;
  nodes_[kRoot].first_child = kNone;
  int32_t count = 1;
  for (int32_t node = 1; node < size; ++node) {
    if (renumbered_[node] == kNone) continue;
    const Node old = nodes_[node];
    const int32_t parent = renumbered_[old.parent];
    nodes_[count] = {parent, old.label, kNone, nodes_[parent].first_child,
                     old.place};
    nodes_[parent].first_child = renumbered_[node] = count++;
  }
  nodes_.resize(count);
  if (nodes_.size() > kMaxLiveNodes) throw std::bad_alloc();
  compact_at_ = 2 * nodes_.size() + kSpareNodes;
  return renumbered_;
}

}  // namespace tf_ctc::cpu
