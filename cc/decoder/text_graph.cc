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
  const Reading& best = state.readings[0];
  const double bias = scorer_->Bias(best);
  if (!(std::abs(bias) < 1e100)) return kRefused;
  const TextTail& tail = state.tail;
  TextNode& node = nodes_.emplace_back();
  node.bias = node.settled_bias = bias;
  node.foreign_lead = state.readings.size() == 1 ? best.foreign_lead : 0;
  node.identity = Mix(tail.text_hash + ((tail.recent_bytes & 0xff) == ' '),
                      tail.tokens_hash);
  node.recombination_key = scorer_->RecombinationKey(state);
  node.match = scorer_->hotwords()[best.hotword_node];
  node.match.boost = best.boost;
  node.can_end = false;
  node.after_space = HashSlots::kNone;
  node.first_reading = readings_.size();
  node.reading_count = state.readings.size();
  node.tail = tail;
  for (const Reading& reading : state.readings) {
    node.settled_bias =
        std::max(node.settled_bias, scorer_->model().SettledBias(reading));
    node.can_end |= scorer_->CanEnd(reading);
    readings_.push_back(reading);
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
  Load(base);
  scorer_->Extend(token, &scratch_);
  children_.Reserve(++children_count_);
  return children_[key] = Add(scratch_);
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
