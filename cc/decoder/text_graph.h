// The texts that a search has tried, with their scores.
#ifndef CC_DECODER_TEXT_GRAPH_H_
#define CC_DECODER_TEXT_GRAPH_H_

#include <cstdint>
#include <vector>

#include "cc/decoder/hash_slots.h"
#include "cc/decoder/scorer.h"

namespace tf_ctc::decoder {

// The node of a text that the lexicon or the pattern does not allow.
inline constexpr int32_t kRefused = -2;

struct TextNode {
  TextNode() {}  // Zeroing it first would take as long as filling it in.

  double bias;          // What the scorer adds to the text's acoustic score.
  double settled_bias;  // The highest SettledBias of its readings.
  double foreign_lead;  // That of its only reading, or 0, which bounds any.
  uint64_t identity;    // Equal for texts that are the same to the scorer.
  uint64_t recombination_key;  // It is 0 until TextGraph is asked for it.
  HotwordSet::Match match;     // Its `boost` is the sum over the whole text.
  bool can_end;
  int32_t after_space;  // What BaseFor gives, or kNone until it is asked.
  uint32_t first_reading, reading_count;
  TextTail tail;
};

// A token is tried after the same text in several frames in a row, so each
// answer is remembered. What is remembered never changes a result.
class TextGraph {
 public:
  // Forgets every node. The scorer must outlive its use here.
  void Reset(const Scorer& scorer);

  const TextNode& operator[](int32_t node) const { return nodes_[node]; }
  const Reading* ReadingsOf(int32_t node) const {
    return &readings_[nodes_[node].first_reading];
  }
  TextState StateOf(int32_t node) const;

  // Most nodes never enter the beam, so this is worked out only when needed.
  uint64_t RecombinationKey(int32_t node) {
    TextNode& text = nodes_[node];
    if (text.recombination_key == 0) {
      text.recombination_key = scorer_->RecombinationKey(
          text.tail, ReadingsOf(node), text.reading_count);
    }
    return text.recombination_key;
  }

  // Gives kRefused for a state without readings or without a finite score.
  int32_t Add(const TextState& state);

  // The node of the text with one more token, or kRefused.
  int32_t Child(int32_t node, int32_t token) {
    const uint64_t key = Mix(0, uint64_t(node) << 32 | token);
    const int32_t child = children_.Get(key);
    return child != HashSlots::kNone ? child : AddChild(node, token, key);
  }

  // The node to which the token adds its letters. All the tokens that start a
  // word share it, so the word before them is scored once. It may be kRefused.
  int32_t BaseFor(int32_t node, int32_t token) {
    if (!scorer_->shares_spaces() ||
        !scorer_->tokens()[token].starts_with_space)
      return node;
    const int32_t known = nodes_[node].after_space;
    return known != HashSlots::kNone ? known : AddSpace(node);
  }

  size_t bytes() const {
    return (nodes_.capacity() + spare_nodes_.capacity()) * sizeof(TextNode) +
           (readings_.capacity() + spare_readings_.capacity()) *
               sizeof(Reading);
  }

  // Compacting often keeps the nodes in the cache.
  bool NeedsCompacting(size_t live) const {
    return children_count_ > kSpareNodes + 4 * live;
  }

  // Keeps only these nodes, and renumbers them in place.
  void Compact(const std::vector<int32_t*>& live);

 private:
  static constexpr size_t kSpareNodes = 500;

  int32_t CompleteLast();
  void Load(int32_t node);
  int32_t AddSpace(int32_t node);
  int32_t AddChild(int32_t node, int32_t token, uint64_t key);

  const Scorer* scorer_ = nullptr;
  std::vector<TextNode> nodes_, spare_nodes_;
  std::vector<Reading> readings_, spare_readings_;
  HashSlots children_;
  size_t children_count_ = 0;
  TextState scratch_;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_TEXT_GRAPH_H_
