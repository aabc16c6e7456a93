#include "cc/labels/beam.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "cc/core/emissions.h"
#include "cc/labels/label_trail.h"
#include "cc/decoder/v1/text_trail.h"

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

template <class Real, class Trail>
Beam<Real, Trail>::Beam(const BeamOptions& options, int32_t classes,
                        int32_t blank, Trail trail)
    : options_(options),
      width_(options.beam_width),
      classes_(classes),
      blank_(blank),
      lowest_score_(std::max(-options.token_threshold, kMaskedBelow)),
      lowest_favored_score_(
          std::max(lowest_score_ - trail.Leeway(), kMaskedBelow)),
      kernels_(ActiveKernels().in<Real>()),
      log_add_(LogAdder::Get()),
      trail_(std::move(trail)),
      prefixes_(width_),
      carried_(width_),
      next_(width_),
      families_(width_),
      candidates_(width_),
      run_(width_),
      selected_(classes) {}

template <class Real, class Trail>
void Beam<Real, Trail>::Begin() {
  trail_.Begin();
  // The empty prefix has the blank as its last label, since no extension can
  // repeat that.
  Resume({{0, 0, kImpossible, blank_}});
}

template <class Real, class Trail>
void Beam<Real, Trail>::Resume(const std::vector<PrefixScores>& prefixes) {
  std::copy(prefixes.begin(), prefixes.end(), prefixes_.begin());
  size_ = prefixes.size();
  all_end_in_blank_ = false;
}

template <class Real, class Trail>
void Beam<Real, Trail>::Step(const FrameSummary<Real>& frame) {
  frame_ = frame;
  if (size_ > 0) Search();
  trail_.EndFrame();
}

template <class Real, class Trail>
void Beam<Real, Trail>::Search() {
  const bool pruned = std::isfinite(options_.token_threshold);
  int32_t selected = pruned ? SelectAbove(lowest_favored_score_) : 0;
  if (selected == 1 && frame_.peak.index == blank_) return AddBlank();

  // A restricting trail may forbid every class that passes the threshold. The
  // blank is then exempt from the threshold, so that the beam does not empty.
  const double blank = frame_.values[blank_] - frame_.peak.value;
  blank_score_ = trail_.restricts() && blank >= kMaskedBelow
                     ? blank
                     : Score(blank_, false);
  ranked_.clear();
  bar_ = {std::numeric_limits<double>::lowest(), kLast, kLast};
  CarryPrefixes();
  // The best class goes first, since it raises the bar for the others.
  if (frame_.peak.index != blank_) Extend(frame_.peak.index);
  if (!pruned) {
    selected = SelectAbove(bar_.score - prefixes_[0].total - trail_.Reach());
  }
  if (selected > 0) ExtendByOtherClasses(selected);
  Commit();
}

template <class Real, class Trail>
double Beam<Real, Trail>::Score(int32_t c, bool favored) const {
  const double score = frame_.values[c] - frame_.peak.value;
  return score >= (favored ? lowest_favored_score_ : lowest_score_)
             ? score
             : kImpossible;
}

template <class Real, class Trail>
FrameScores Beam<Real, Trail>::ScoresFor(int32_t place) const {
  const bool favored = trail_.Favored(place);
  return {favored ? std::max(blank_score_, Score(blank_, true)) : blank_score_,
          Score(prefixes_[place].last, favored)};
}

// Fills `selected_` with every class that has at least this score, and perhaps
// a few just below it. Returns their number.
template <class Real, class Trail>
int32_t Beam<Real, Trail>::SelectAbove(double score) {
  const double peak = frame_.peak.value;
  const double floor = std::max(score, lowest_favored_score_);
  const double rounding =
      1e-12 * (std::abs(peak) + std::abs(floor) + std::abs(prefixes_[0].total));
  return kernels_.select_classes(frame_.values, classes_,
                                 peak + floor - rounding, selected_.data());
}

// Handles a frame in which only the blank passes the threshold, as in most
// frames of speech. The prefixes and their order do not change.
template <class Real, class Trail>
void Beam<Real, Trail>::AddBlank() {
  if (std::exchange(all_end_in_blank_, true)) return;
  trail_.AddBlank();
  for (int32_t place = 0; place < size_; ++place) {
    prefixes_[place].blank = prefixes_[place].total;
    prefixes_[place].label = kImpossible;
  }
}

// Makes each prefix a candidate with its labels unchanged. Its new score sums
// three kinds of path: those that add a blank, those that repeat its last
// label, and those that reach it from its parent.
template <class Real, class Trail>
void Beam<Real, Trail>::CarryPrefixes() {
  const int32_t count = size_;
  std::fill_n(families_.begin(), count, Family{kNoPlace, kNoPlace, kNoPlace});
  int32_t kept = 0;
  for (int32_t place = 0; place < count; ++place) {
    const Prefix& prefix = prefixes_[place];
    double label = prefix.label;
    const auto [blank_score, label_score] = ScoresFor(place);
    const int32_t parent_place =
        label_score == kImpossible ? kNoPlace : trail_.ParentPlace(place);
    if (parent_place != kNoPlace) {
      const Prefix& parent = prefixes_[parent_place];
      double source = parent.last == prefix.last ? parent.blank : parent.total;
      if (trail_.biased()) source += trail_.GainOverParent(place, parent_place);
      label = log_add_(label, source);
      families_[place].parent = parent_place;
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

template <class Real, class Trail>
void Beam<Real, Trail>::ExtendByOtherClasses(int32_t selected) {
  const Real* values = frame_.values;
  const auto better = [values](int32_t a, int32_t b) {
    return values[a] != values[b] ? values[a] > values[b] : a < b;
  };
  const auto begin = selected_.begin();
  auto end = std::remove_if(begin, begin + selected, [this](int32_t c) {
    return c == blank_ || c == frame_.peak.index;
  });
  // Without a bias, the `beam_width` best classes give enough extensions to
  // fill the beam, so no worse class can survive. One extra class is needed
  // because the class that repeats a prefix's last label scores lower.
  if (const int64_t enough = options_.beam_width + 1;
      !trail_.biased() && end - begin > enough) {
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
template <class Real, class Trail>
bool Beam<Real, Trail>::Extend(int32_t c) {
  ranked_.push_back(c);
  const auto rank = static_cast<int32_t>(ranked_.size());
  const double score = Score(c, true);
  const double best_case = trail_.biased() ? score + trail_.Reach() : score;
  Candidate bar = bar_;
  int32_t count = 0;
  // How many of the `count` extensions are known to beat all later ones.
  int32_t in_order = 0;
  int32_t place = 0;
  for (; place < size_; ++place) {
    const Prefix& prefix = prefixes_[place];
    const Candidate candidate = {prefix.total + best_case, rank, place};
    if (!(candidate < bar)) break;
    if (HasChild(place, c)) continue;
    if (trail_.biased()) {
      const double base =
          (prefix.last == c ? prefix.blank : prefix.total) + score;
      if (base + trail_.Reach(place) < bar.score) continue;
      run_[count] = {base + trail_.Gain(place, c, score < lowest_score_), rank,
                     place};
      count += run_[count] < bar;
      continue;
    }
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

template <class Real, class Trail>
bool Beam<Real, Trail>::HasChild(int32_t place, int32_t c) const {
  for (int32_t child = families_[place].first_child; child != kNoPlace;
       child = families_[child].next_sibling) {
    if (prefixes_[child].last == c) return true;
  }
  return false;
}

// Merges the first `count` entries of `run_` into the candidates. It works from
// the back, so candidates that beat the whole run do not move.
template <class Real, class Trail>
void Beam<Real, Trail>::MergeRun(int32_t count) {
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

template <class Real, class Trail>
void Beam<Real, Trail>::RaiseBar() {
  if (kept_ == 0) return;
  const double floor =
      candidates_[0].score - options_.beam_threshold - trail_.Leeway();
  while (candidates_[kept_ - 1].score < floor) --kept_;
  if (kept_ == width_) {
    bar_ = candidates_[kept_ - 1];
  } else if (floor > bar_.score) {
    bar_ = {floor, kLast, kLast};
  }
}

template <class Real, class Trail>
void Beam<Real, Trail>::Commit() {
  trail_.BeginCommit(kept_,
                     kept_ == width_ || std::isfinite(options_.beam_threshold));
  int32_t count = 0;
  for (int32_t i = 0; i < kept_; ++i) {
    const auto [score, rank, source] = candidates_[i];
    if (rank == 0) {
      next_[count] = carried_[source];
      count +=
          trail_.Carry(source, families_[source].parent, ScoresFor(source));
    } else {
      const int32_t c = ranked_[rank - 1];
      next_[count] = {score, kImpossible, score, c};
      count += trail_.Extend(source, c, Score(c, true));
    }
  }
  trail_.EndCommit();
  prefixes_.swap(next_);
  size_ = count;
  all_end_in_blank_ = false;
}

template class Beam<float, LabelTrail>;
template class Beam<double, LabelTrail>;
template class Beam<float, v1::TextTrail>;
template class Beam<double, v1::TextTrail>;

}  // namespace tf_ctc::cpu
