#include "cc/decoder/text_graph.h"

#include <algorithm>
#include <cmath>

namespace tf_ctc::decoder {

void TextGraph::Reset(const Scorer& scorer) {
  scorer_ = &scorer;
  Compact({});
}

TextState TextGraph::StateOf(int32_t node) const {
  const Reading* const first = ReadingsOf(node);
  return {nodes_[node].tail, {first, first + nodes_[node].reading_count}};
}

int32_t TextGraph::Add(const TextState& state) {
  if (state.readings.empty()) return kRefused;
  TextNode& node = nodes_.emplace_back();
  node.tail = state.tail;
  node.first_reading = readings_.size();
  node.reading_count = state.readings.size();
  for (const Reading& reading : state.readings) readings_.push_back(reading);
  return CompleteLast();
}

// Fills in the last node from its tail and its readings.
inline int32_t TextGraph::CompleteLast() {
  TextNode& node = nodes_.back();
  const Reading* const readings = &readings_[node.first_reading];
  const Reading& best = readings[0];
  node.bias = node.settled_bias = scorer_->Bias(best);
  if (!(std::abs(node.bias) < 1e100)) return kRefused;
  const TextTail& tail = node.tail;
  node.foreign_lead = node.reading_count == 1 ? best.sums.foreign_lead() : 0;
  node.identity = Mix(tail.text_hash + ((tail.recent_bytes & 0xff) == ' '),
                      tail.tokens_hash);
  node.recombination_key = 0;
  node.match = scorer_->hotwords()[best.hotword_node];
  node.match.boost = best.boost;
  node.can_end = false;
  node.after_space = HashSlots::kNone;
  for (uint32_t i = 0; i < node.reading_count; ++i) {
    node.settled_bias =
        std::max(node.settled_bias, scorer_->model().SettledBias(readings[i]));
    node.can_end |= scorer_->CanEnd(readings[i]);
  }
  return nodes_.size() - 1;
}

void TextGraph::Load(int32_t node) {
  scratch_.tail = nodes_[node].tail;
  if (scratch_.readings.size() == 1 && nodes_[node].reading_count == 1) {
    scratch_.readings[0] = *ReadingsOf(node);  // This needs no call to memmove.
    return;
  }
  scratch_.readings.assign(ReadingsOf(node),
                           ReadingsOf(node) + nodes_[node].reading_count);
}

int32_t TextGraph::AddSpace(int32_t node) {
  Load(node);
  scorer_->AddSpace(&scratch_);
  const int32_t added = Add(scratch_);
  ++children_count_;
  return nodes_[node].after_space = added;
}

int32_t TextGraph::AddChild(int32_t node, int32_t token, uint64_t key) {
  const int32_t base = BaseFor(node, token);
  if (base == kRefused ||
      (base != node && scorer_->tokens()[token].plain_letters == 0))
    return base;
  children_.Reserve(++children_count_);
  if (nodes_[base].reading_count > 1 ||
      !scorer_->IsPlain(nodes_[base].tail, token)) {
    Load(base);
    scorer_->Extend(token, &scratch_);
    return children_[key] = Add(scratch_);
  }
  // The common case is worked on in place, which saves a copy.
  readings_.push_back(*ReadingsOf(base));
  TextNode& child = nodes_.emplace_back();
  child.tail = nodes_[base].tail;
  child.first_reading = readings_.size() - 1;
  child.reading_count = 1;
  scorer_->ExtendPlain(token, &child.tail, &readings_.back());
  return children_[key] = CompleteLast();
}

void TextGraph::Compact(const std::vector<int32_t*>& live) {
  spare_nodes_.clear();
  spare_readings_.clear();
  for (int32_t* const number : live) {
    TextNode& node = spare_nodes_.emplace_back(nodes_[*number]);
    const Reading* const first = ReadingsOf(*number);
    node.after_space = HashSlots::kNone;
    node.first_reading = spare_readings_.size();
    spare_readings_.insert(spare_readings_.end(), first,
                           first + node.reading_count);
    *number = spare_nodes_.size() - 1;
  }
  nodes_.swap(spare_nodes_);
  readings_.swap(spare_readings_);
  children_.Clear(std::max(children_count_, 2 * kSpareNodes));
  children_count_ = 0;
}

}  // namespace tf_ctc::decoder
