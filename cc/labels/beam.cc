#include "cc/labels/beam.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "cc/core/emissions.h"

namespace tf_ctc::cpu {
namespace {

constexpr int32_t kLast = std::numeric_limits<int32_t>::max();

// Sorts items that are nearly in order already.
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
  // The empty prefix has the blank as its last label, since no extension can
  // repeat that.
  prefixes_[0] = {0, 0, kImpossible, blank_, PrefixTree::kRoot};
  size_ = 1;
  all_end_in_blank_ = false;
}

template <class Real>
void Beam<Real>::Step(const FrameSummary<Real>& frame) {
  if (size_ == 0) return;
  frame_ = frame;
  const bool pruned = std::isfinite(options_.token_threshold);
  int32_t selected = pruned ? SelectAbove(lowest_score_) : 0;
  if (selected == 1 && frame_.peak.index == blank_) return AddBlank();

  blank_score_ = Score(blank_);
  ranked_.clear();
  bar_ = {std::numeric_limits<double>::lowest(), kLast, kLast};
  CarryPrefixes();
  // The best class goes first, since it raises the bar for the others.
  if (frame_.peak.index != blank_) Extend(frame_.peak.index);
  if (!pruned) selected = SelectAbove(bar_.score - prefixes_[0].total);
  if (selected > 0) ExtendByOtherClasses(selected);
  Commit();
}

template <class Real>
double Beam<Real>::Score(int32_t c) const {
  const double score = frame_.values[c] - frame_.peak.value;
  return score >= lowest_score_ ? score : kImpossible;
}

// Fills `selected_` with every class that has at least this score, and perhaps
// a few just below it. Returns their number.
template <class Real>
int32_t Beam<Real>::SelectAbove(double score) {
  const double peak = frame_.peak.value;
  const double floor = std::max(score, lowest_score_);
  const double rounding =
      1e-12 * (std::abs(peak) + std::abs(floor) + std::abs(prefixes_[0].total));
  return kernels_.select_classes(frame_.values, classes_,
                                 peak + floor - rounding, selected_.data());
}

// Handles a frame in which only the blank passes the threshold, as in most
// frames of speech. The prefixes and their order do not change.
template <class Real>
void Beam<Real>::AddBlank() {
  if (std::exchange(all_end_in_blank_, true)) return;
  for (int32_t place = 0; place < size_; ++place) {
    prefixes_[place].blank = prefixes_[place].total;
    prefixes_[place].label = kImpossible;
  }
}

// Makes each prefix a candidate with its labels unchanged. Its new score sums
// three kinds of path: those that add a blank, those that repeat its last
// label, and those that reach it from its parent.
template <class Real>
void Beam<Real>::CarryPrefixes() {
  const int32_t count = size_;
  std::fill_n(families_.begin(), count, Family{kNoPlace, kNoPlace});
  int32_t kept = 0;
  for (int32_t place = 0; place < count; ++place) {
    const Prefix& prefix = prefixes_[place];
    double label = prefix.label;
    const double label_score = Score(prefix.last);
    const int32_t parent_place =
        label_score == kImpossible ? kNoPlace : tree_.ParentPlace(prefix.node);
    if (parent_place != kNoPlace) {
      const Prefix& parent = prefixes_[parent_place];
      label = log_add_(
          label, parent.last == prefix.last ? parent.blank : parent.total);
      families_[place].next_sibling = families_[parent_place].first_child;
      families_[parent_place].first_child = place;
    }
    Prefix& carried = carried_[place] = prefix;
    carried.blank = prefix.total + blank_score_;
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
  // The `beam_width` best classes give enough extensions to
  // fill the beam, so no worse class can survive. One extra class is needed
  // because the class that repeats a prefix's last label scores lower.
  if (const int64_t enough = options_.beam_width + 1; end - begin > enough) {
    std::nth_element(begin, begin + enough, end, better);
    end = begin + enough;
  }
  std::sort(begin, end, better);
  for (auto c = begin; c != end && Extend(*c); ++c) {
  }
}

// Adds the new prefixes that end in `c` to the candidates. Calls must come best
// class first. Returns false if not even the best prefix could beat the bar
// with this class, in which case no later class can either.
template <class Real>
bool Beam<Real>::Extend(int32_t c) {
  ranked_.push_back(c);
  const auto rank = static_cast<int32_t>(ranked_.size());
  const double score = Score(c);
  Candidate bar = bar_;
  int32_t count = 0;
  // How many of the `count` extensions are known to beat all later ones.
  int32_t in_order = 0;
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
    // Each such extension uses up one place in the beam, so later ones must
    // beat an old candidate that is one place higher.
    const int32_t rival = width_ - 1 - ++in_order;
    if (rival >= 0 && rival < kept_) bar = std::min(bar, candidates_[rival]);
  }
  if (count > 0) MergeRun(count);
  return place > 0;
}

template <class Real>
bool Beam<Real>::HasChild(int32_t place, int32_t c) const {
  for (int32_t child = families_[place].first_child; child != kNoPlace;
       child = families_[child].next_sibling) {
    if (prefixes_[child].last == c) return true;
  }
  return false;
}

// Merges the first `count` entries of `run_` into the candidates. It works from
// the back, so candidates that beat the whole run do not move.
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
  for (int32_t place = 0; place < size_; ++place)
    tree_[prefixes_[place].node].place = kNoPlace;
  for (int32_t place = 0; place < kept_; ++place) {
    const auto [score, rank, source] = candidates_[place];
    if (rank == 0) {
      next_[place] = carried_[source];
    } else {
      const int32_t c = ranked_[rank - 1];
      next_[place] = {score, kImpossible, score, c,
                      tree_.Child(prefixes_[source].node, c)};
    }
    tree_[next_[place].node].place = place;
  }
  prefixes_.swap(next_);
  size_ = kept_;
  all_end_in_blank_ = false;
  if (!tree_.NeedsCompacting()) return;
  const std::vector<int32_t>& renumbered = tree_.Compact();
  for (int32_t place = 0; place < size_; ++place)
    prefixes_[place].node = renumbered[prefixes_[place].node];
}

template class Beam<float>;
template class Beam<double>;

}  // namespace tf_ctc::cpu
