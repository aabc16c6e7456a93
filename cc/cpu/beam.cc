#include "cc/cpu/beam.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cc/core/emissions.h"

namespace tf_ctc::cpu {
namespace {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();
constexpr int32_t kLast = std::numeric_limits<int32_t>::max();
constexpr int32_t kNone = PrefixTree::kNone;

// For items that are nearly in order already.
template <class T>
void Resort(T* begin, T* end) {
  if (end - begin > 128) return std::sort(begin, end);
  for (T* item = begin + 1; item < end; ++item) {
    if (!(*item < item[-1])) continue;
    const T moving = *item;
    T* hole = item;
    for (; hole > begin && moving < hole[-1]; --hole) *hole = hole[-1];
    *hole = moving;
  }
}

}  // namespace

template <class Real>
Beam<Real>::Beam(const BeamOptions& options, int32_t classes, int32_t blank)
    : options_(options),
      width_(options.beam_width),
      classes_(classes),
      blank_(blank),
      lowest_score_(std::max(-options.token_threshold, kMaskedBelow)),
      kernels_(ActiveKernels().in<Real>()),
      log_add_(LogAdder::Get()),
      prefixes_(width_),
      carried_(width_),
      next_(width_),
      families_(width_),
      candidates_(width_),
      run_(width_),
      selected_(classes) {}

template <class Real>
void Beam<Real>::Begin() {
  tree_.Clear();
  tree_[PrefixTree::kRoot].place = 0;
  // No class repeats the blank, so it stands in for the empty prefix's label.
  prefixes_[0] = {0, 0, kImpossible, PrefixTree::kRoot, kNone, blank_};
  size_ = 1;
}

template <class Real>
Hypothesis Beam<Real>::Result(int32_t place) const {
  return {tree_.Labels(prefixes_[place].node), prefixes_[place].total};
}

template <class Real>
void Beam<Real>::Step(const FrameSummary<Real>& frame) {
  frame_ = frame;
  const bool pruned = std::isfinite(options_.token_threshold);
  int32_t selected = pruned ? SelectAbove(lowest_score_) : 0;
  if (selected == 1 && frame.peak.index == blank_) return AddBlank();

  ranked_.clear();
  bar_ = {std::numeric_limits<double>::lowest(), kLast, kLast};
  CarryPrefixes();
  // The best class goes first, since it raises the bar for the others.
  if (frame.peak.index != blank_) Extend(frame.peak.index);
  if (!pruned) selected = SelectAbove(bar_.score - prefixes_[0].total);
  if (selected > 0) ExtendByOtherClasses(selected);
  Commit();
}

template <class Real>
double Beam<Real>::Score(int32_t c) const {
  const double score = frame_.values[c] - frame_.peak.value;
  return score >= lowest_score_ ? score : kImpossible;
}

// Selects every class with at least this score, and perhaps a few just below.
template <class Real>
int32_t Beam<Real>::SelectAbove(double score) {
  const double peak = frame_.peak.value;
  const double floor = std::max(score, lowest_score_);
  const double rounding =
      1e-12 * (std::abs(peak) + std::abs(floor) + std::abs(prefixes_[0].total));
  return kernels_.select_classes(frame_.values, classes_,
                                 peak + floor - rounding, selected_.data());
}

// A frame with nothing but the blank, which is most of them in speech.
template <class Real>
void Beam<Real>::AddBlank() {
  for (int32_t place = 0; place < size_; ++place) {
    prefixes_[place].blank = prefixes_[place].total;
    prefixes_[place].label = kImpossible;
  }
}

// Offers each prefix unchanged: after a blank, after its last label again, or
// as an extension of its parent.
template <class Real>
void Beam<Real>::CarryPrefixes() {
  const int32_t count = size();
  const double blank_score = Score(blank_);
  std::fill_n(families_.begin(), count, Family{kNone, kNone});
  int32_t kept = 0;
  for (int32_t place = 0; place < count; ++place) {
    const Prefix& prefix = prefixes_[place];
    double label = prefix.label;
    const double label_score = Score(prefix.last);
    const int32_t parent_place =
        prefix.parent == kNone || label_score == kImpossible
            ? kNone
            : tree_[prefix.parent].place;
    if (parent_place != kNone) {
      const Prefix& parent = prefixes_[parent_place];
      label = log_add_(
          label, parent.last == prefix.last ? parent.blank : parent.total);
      families_[place].next_sibling = families_[parent_place].first_child;
      families_[parent_place].first_child = place;
    }
    Prefix& carried = carried_[place] = prefix;
    carried.blank = prefix.total + blank_score;
    carried.label = label + label_score;
    carried.total = log_add_(carried.blank, carried.label);
    candidates_[kept] = {carried.total, 0, place};
    kept += carried.total != kImpossible;
  }
  kept_ = kept;
  Resort(candidates_.data(), candidates_.data() + kept);
  RaiseBar();
}

template <class Real>
void Beam<Real>::ExtendByOtherClasses(int32_t selected) {
  const Real* values = frame_.values;
  const auto better = [values](int32_t a, int32_t b) {
    return values[a] != values[b] ? values[a] > values[b] : a < b;
  };
  const auto begin = selected_.begin();
  auto end = std::remove_if(begin, begin + selected, [this](int32_t c) {
    return c == blank_ || c == frame_.peak.index;
  });
  // A prefix's extensions by its best classes fill the beam on their own. One
  // more class makes up for the one that repeats its last label.
  if (const int64_t enough = options_.beam_width + 1; end - begin > enough) {
    std::nth_element(begin, begin + enough, end, better);
    end = begin + enough;
  }
  std::sort(begin, end, better);
  for (auto c = begin; c != end && Extend(*c); ++c) {
  }
}

// Offers the new prefixes that end in `c`. Classes must come best first. False
// once this class, and so every later one, is out of reach.
template <class Real>
bool Beam<Real>::Extend(int32_t c) {
  ranked_.push_back(c);
  const auto rank = static_cast<int32_t>(ranked_.size());
  const double score = Score(c);
  Candidate bar = bar_;
  int32_t count = 0;
  int32_t in_order = 0;  // Of those, the ones that beat all that follow.
  int32_t place = 0;
  for (; place < size_; ++place) {
    const Prefix& prefix = prefixes_[place];
    const Candidate candidate = {prefix.total + score, rank, place};
    if (!(candidate < bar)) break;
    if (HasChild(place, c)) continue;
    if (prefix.last == c) {
      run_[count] = {prefix.blank + score, rank, place};
      count += run_[count] < bar;
      continue;
    }
    run_[count++] = candidate;
    // Each one takes the room of another of the worst candidates.
    const int32_t rival = width_ - 1 - ++in_order;
    if (rival >= 0 && rival < kept_) bar = std::min(bar, candidates_[rival]);
  }
  if (count > 0) MergeRun(count);
  return place > 0;
}

template <class Real>
bool Beam<Real>::HasChild(int32_t place, int32_t c) const {
  for (int32_t child = families_[place].first_child; child != kNone;
       child = families_[child].next_sibling) {
    if (prefixes_[child].last == c) return true;
  }
  return false;
}

// Merges from the back, so that candidates ahead of the run do not move.
template <class Real>
void Beam<Real>::MergeRun(int32_t count) {
  Resort(run_.data(), run_.data() + count);
  int32_t old = kept_;
  kept_ = std::min(width_, old + count);
  for (int32_t target = old + count - 1; count > 0; --target) {
    const bool from_old = old > 0 && run_[count - 1] < candidates_[old - 1];
    const Candidate& worst = from_old ? candidates_[--old] : run_[--count];
    if (target < width_) candidates_[target] = worst;
  }
  RaiseBar();
}

template <class Real>
void Beam<Real>::RaiseBar() {
  if (kept_ == 0) return;
  const double floor = candidates_[0].score - options_.beam_threshold;
  while (candidates_[kept_ - 1].score < floor) --kept_;
  if (kept_ == width_) {
    bar_ = candidates_[kept_ - 1];
  } else if (floor > bar_.score) {
    bar_ = {floor, kLast, kLast};
  }
}

template <class Real>
void Beam<Real>::Commit() {
  for (int32_t place = 0; place < size_; ++place) {
    tree_[prefixes_[place].node].place = kNone;
  }
  const int32_t count = size_ = kept_;
  for (int32_t place = 0; place < count; ++place) {
    const auto [score, rank, source] = candidates_[place];
    if (rank == 0) {
      next_[place] = carried_[source];
    } else {
      const int32_t parent = prefixes_[source].node;
      const int32_t c = ranked_[rank - 1];
      next_[place] = {score, kImpossible, score, tree_.Child(parent, c), parent,
                      c};
    }
    tree_[next_[place].node].place = place;
  }
  prefixes_.swap(next_);
  if (!tree_.NeedsCompacting()) return;
  const std::vector<int32_t>& renumbered = tree_.Compact();
  for (int32_t place = 0; place < count; ++place) {
    Prefix& prefix = prefixes_[place];
    prefix.node = renumbered[prefix.node];
    prefix.parent = tree_[prefix.node].parent;
  }
}

template class Beam<float>;
template class Beam<double>;

}  // namespace tf_ctc::cpu
