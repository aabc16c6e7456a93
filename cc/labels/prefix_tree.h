// A trie of the label sequences in a beam.
#ifndef CC_LABELS_PREFIX_TREE_H_
#define CC_LABELS_PREFIX_TREE_H_

#include <cstddef>
#include <cstdint>
#include <vector>

namespace tf_ctc::cpu {

// A sequence has exactly one node, so comparing nodes compares sequences. That
// holds even if a prefix leaves the beam and later returns, while one of its
// descendants stays in the beam.
class PrefixTree {
 public:
  static constexpr int32_t kRoot = 0;
  static constexpr int32_t kNone = -1;

  struct Node {
    int32_t parent = kNone;
    int32_t label = kNone;
    int32_t first_child = kNone;
    int32_t next_sibling = kNone;
    int32_t place = kNone;  // The index in the beam, if it is there.
  };

  PrefixTree() { Clear(); }

  void Clear();

  Node& operator[](int32_t node) { return nodes_[node]; }

  // Returns kNone unless the node's parent is in the beam.
  int32_t ParentPlace(int32_t node) const {
    return node == kRoot ? kNone : nodes_[nodes_[node].parent].place;
  }

  // Returns the child of `parent` with this label, adding it if necessary.
  int32_t Child(int32_t parent, int32_t label) {
    for (int32_t child = nodes_[parent].first_child; child != kNone;
         child = nodes_[child].next_sibling) {
      if (nodes_[child].label == label) return child;
    }
    return Add(parent, label);
  }

  std::vector<int32_t> Labels(int32_t node) const;

  // Whether enough nodes have been added for Compact to cost O(1) per new node.
  bool NeedsCompacting() const { return nodes_.size() > compact_at_; }

  // Drops every node that is neither in the beam nor an ancestor of one that
  // is. Returns each old node's new number, valid until the next call.
  const std::vector<int32_t>& Compact();

 private:
  int32_t Add(int32_t parent, int32_t label) {
    const auto node = static_cast<int32_t>(nodes_.size());
    const int32_t sibling = nodes_[parent].first_child;
    nodes_.push_back({parent, label, kNone, sibling, kNone});
    return nodes_[parent].first_child = node;
  }

  std::vector<Node> nodes_;  // Parents come before their children.
  std::vector<int32_t> renumbered_;
  size_t compact_at_ = 0;
};

}  // namespace tf_ctc::cpu

#endif  // CC_LABELS_PREFIX_TREE_H_
