#include "cc/decoder/pattern_search.h"

#include <algorithm>

namespace tf_ctc::decoder {

void SymbolChoices::BeginFrame(const Pattern& pattern, const Frame& frame,
                               int32_t blank, double floor) {
  pattern_ = &pattern;
  frame_ = &frame;
  blank_ = blank;
  floor_ = floor;
  ++frame_number_;
  lists_.resize(std::max(lists_.size(), pattern.symbols().size()));
}

const std::vector<SymbolChoices::Choice>& SymbolChoices::Of(int32_t symbol) {
  constexpr size_t kInAnyCase = 3;
  std::vector<Choice>& choices = lists_[symbol].choices;
  if (std::exchange(lists_[symbol].frame, frame_number_) == frame_number_)
    return choices;
  // Until the end, the scores are the frame's values, which need no logarithm.
  const double cutoff = frame_->ValueAt(floor_);
  const auto is_better = [](const Choice& a, const Choice& b) {
    return a.score != b.score ? a.score > b.score : a.c < b.c;
  };
  Choice best[kInAnyCase];
  size_t count = 0;
  choices.clear();
  for (const int32_t c : pattern_->symbols()[symbol].classes) {
    const Choice choice = {c, frame_->Value(c)};
    if (c == blank_) continue;
    if (choice.score >= cutoff) {
      choices.push_back(choice);
    } else if (count < kInAnyCase || choice.score > best[count - 1].score) {
      size_t place = count < kInAnyCase ? count++ : count - 1;
      for (; place > 0 && is_better(choice, best[place - 1]); --place)
        best[place] = best[place - 1];
      best[place] = choice;
    }
  }
  std::sort(choices.begin(), choices.end(), is_better);
  for (size_t i = 0; i < count && choices.size() < kInAnyCase; ++i)
    choices.push_back(best[i]);
  for (Choice& choice : choices) choice.score = frame_->Score(choice.c);
  return choices;
}

bool SymbolChoices::Has(int32_t c) {
  const std::vector<Choice>& choices = Of(pattern_->SymbolOf(c));
  return std::any_of(choices.begin(), choices.end(),
                     [c](const Choice& choice) { return choice.c == c; });
}

void MatchFront::Add(const Member& member) {
  if (!(member.rank > BarFor(member.frames))) return;
  const auto first = std::find_if(
      members_.begin(), members_.end(),
      [&](const Member& other) { return other.rank <= member.rank; });
  const auto end = std::find_if(
      first, members_.end(),
      [&](const Member& other) { return other.frames < member.frames; });
  members_.insert(members_.erase(first, end), member);
}

}  // namespace tf_ctc::decoder
