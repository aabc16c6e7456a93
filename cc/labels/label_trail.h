// The trail of a beam that needs nothing but label sequences.
#ifndef CC_LABELS_LABEL_TRAIL_H_
#define CC_LABELS_LABEL_TRAIL_H_

#include <cstdint>
#include <vector>

#include "cc/labels/prefix_tree.h"
#include "cc/labels/trail.h"

namespace tf_ctc::cpu {

// trail.h describes the interface. This trail adds no bias.
class LabelTrail {
 public:
  explicit LabelTrail(int32_t width) : marks_(width), next_(width) {}

  static constexpr bool biased() { return false; }
  static constexpr bool restricts() { return false; }
  static constexpr double Reach() { return 0; }
  static constexpr double Reach(int32_t) { return 0; }
  static constexpr double Leeway() { return 0; }
  static constexpr bool Favored(int32_t) { return false; }
  static constexpr double Gain(int32_t, int32_t, bool) { return 0; }
  static constexpr double GainOverParent(int32_t, int32_t) { return 0; }

  void Begin() {
    tree_.Clear();
    tree_[PrefixTree::kRoot].place = 0;
    marks_[0] = {PrefixTree::kRoot, kNoPlace};
    size_ = 1;
  }

  int32_t ParentPlace(int32_t place) {
    const int32_t parent = marks_[place].parent;
    return parent == PrefixTree::kNone ? kNoPlace : tree_[parent].place;
  }

  void AddBlank() {}

  void BeginCommit(int32_t, bool) {
    for (int32_t place = 0; place < size_; ++place) {
      tree_[marks_[place].node].place = kNoPlace;
    }
    size_ = 0;
  }

  bool Carry(int32_t place, int32_t, const FrameScores&) {
    return Keep(marks_[place]);
  }

  bool Extend(int32_t place, int32_t c, double) {
    const int32_t parent = marks_[place].node;
    return Keep({tree_.Child(parent, c), parent});
  }

  void EndCommit() {
    marks_.swap(next_);
    if (!tree_.NeedsCompacting()) return;
    const std::vector<int32_t>& renumbered = tree_.Compact();
    for (int32_t place = 0; place < size_; ++place) {
      const int32_t node = renumbered[marks_[place].node];
      marks_[place] = {node, tree_[node].parent};
    }
  }

  void EndFrame() {}

  std::vector<int32_t> Labels(int32_t place) const {
    return tree_.Labels(marks_[place].node);
  }

 private:
  static_assert(PrefixTree::kNone == kNoPlace);

  // Where the prefix at one place of the beam is in the tree.
  struct Mark {
    int32_t node;
    int32_t parent;  // The node's parent, copied here to save a lookup.
  };

  bool Keep(Mark mark) {
    tree_[mark.node].place = size_;
    next_[size_++] = mark;
    return true;
  }

  PrefixTree tree_;
  std::vector<Mark> marks_;
  std::vector<Mark> next_;
  int32_t size_ = 0;
};

}  // namespace tf_ctc::cpu

#endif  // CC_LABELS_LABEL_TRAIL_H_
