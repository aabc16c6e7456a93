#include "cc/decoder/v1/text_trail.h"

namespace tf_ctc::cpu::v1 {
namespace {

constexpr uint64_t kEmptyPrefixHash = 0x452821e638d01377;

}  // namespace

void TextTrail::Begin() {
  TextMark empty = {};
  empty.labels_hash = kEmptyPrefixHash;
  empty.last = blank_;
  empty.to_blank = empty.to_label = kNoPath;
  empty.to_blank.score = 0;
  empty.text = scorer_.Start();
  Rate(&empty);
  log_.Reset({}, 0);
  Resume({empty}, 0);
}

void TextTrail::Resume(const std::vector<TextMark>& marks, int32_t frames) {
  marks_ = marks;
  frame_ = frames;
  Index();
}

void TextTrail::Rate(TextMark* mark) const {
  if (!biased()) {
    mark->bias = mark->reach = 0;
    return;
  }
  mark->bias = scorer_.Bias(mark->text);
  // The margin is for rounding.
  mark->reach = scorer_.Ceiling(mark->text) - mark->bias + 1e-6;
  mark->future_key = scorer_.FutureKey(mark->text);
}

double TextTrail::Gain(int32_t place, int32_t c, bool if_favored) const {
  if (if_favored && !scorer_.AdvancesHotword(marks_[place].text, c))
    return kImpossible;
  TextState text = marks_[place].text;
  if (!scorer_.Advance(c, &text)) return kImpossible;
  const double gain = scorer_.Bias(text) - marks_[place].bias;
  return std::isfinite(gain) ? gain : kImpossible;  // Whatever the tables hold.
}

void TextTrail::AddBlank() {
  for (TextMark& mark : marks_) {
    mark.to_blank = mark.BestPath();
    mark.to_label = kNoPath;
  }
}

void TextTrail::BeginCommit(int32_t count, bool pruned) {
  next_.clear();
  drops_redundant_ = pruned && biased();
  if (drops_redundant_) groups_.Clear(top_paths_ > 1 ? 2 * count : count);
}

bool TextTrail::IsRedundant(const TextMark& mark) {
  if (!drops_redundant_) return false;
  if (top_paths_ > 1 &&
      ++groups_[Mix(mark.future_key, mark.text.text_hash)] > 0) {
    return true;
  }
  return ++groups_[mark.future_key] >= top_paths_;
}

Path TextTrail::StartToken(const TextMark& parent, int32_t c, double score) {
  const Path& before = PathBefore(parent, c);
  const int32_t previous =
      before.start < 0 ? kNoEntry : log_.Add(parent.LastToken(before));
  return {before.score + score, previous, frame_, frame_ + 1,
          Probability(score)};
}

bool TextTrail::Carry(int32_t place, int32_t parent,
                      const FrameScores& scores) {
  if (IsRedundant(marks_[place])) return false;
  TextMark& mark = next_.emplace_back(marks_[place]);
  mark.to_blank = mark.BestPath();
  mark.to_blank.score += scores.blank;
  Path& path = mark.to_label;
  if (parent != kNoPlace &&
      PathBefore(marks_[parent], mark.last).score > path.score) {
    path = StartToken(marks_[parent], mark.last, scores.label);
  } else if ((path.score += scores.label) == kImpossible) {
    path = kNoPath;
  } else {
    path.end = frame_ + 1;
    path.probabilities += Probability(scores.label);
  }
  return true;
}

bool TextTrail::Extend(int32_t place, int32_t c, double score) {
  const TextMark& parent = marks_[place];
  TextMark& mark = next_.emplace_back(parent);
  scorer_.Advance(c, &mark.text);
  Rate(&mark);
  if (IsRedundant(mark)) {
    next_.pop_back();
    return false;
  }
  mark.parent_hash = parent.labels_hash;
  mark.labels_hash = Mix(parent.labels_hash, c);
  mark.last = c;
  mark.favored = scorer_.AdvancesHotword(parent.text, c);
  mark.to_blank = kNoPath;
  mark.to_label = StartToken(parent, c, score);
  return true;
}

void TextTrail::EndCommit() {
  marks_.swap(next_);
  Index();
  if (!log_.NeedsCompacting()) return;
  log_.Compact(LinksOf(&marks_));
}

void TextTrail::Index() {
  places_.Clear(marks_.size());
  reach_ = 0;
  for (size_t place = 0; place < marks_.size(); ++place) {
    places_[marks_[place].labels_hash] = place;
    reach_ = std::max(reach_, marks_[place].reach);
  }
}

}  // namespace tf_ctc::cpu::v1
