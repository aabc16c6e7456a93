// Random inputs, and plain float64 references for them.
#ifndef TESTS_NATIVE_BATCH_H_
#define TESTS_NATIVE_BATCH_H_

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <vector>

#include "cc/core/decoding.h"
#include "cc/core/loss_problem.h"
#include "tests/native/testing.h"

namespace tf_ctc::testing {

inline constexpr DType kDTypes[] = {DType::kFloat32, DType::kFloat64,
                                    DType::kFloat16, DType::kBFloat16};

inline double Tolerance(DType dtype) {
  return dtype == DType::kFloat64   ? 1e-9
         : dtype == DType::kFloat32 ? 1e-5
                                    : 1e-2;
}

inline double LogAdd(double a, double b) {
  const double top = std::max(a, b);
  return top == -INFINITY ? top : top + std::log1p(std::exp(-std::fabs(a - b)));
}

// A workspace that starts as NaN, which exposes any value that is read before
// it is written.
struct HostWorkspace {
  explicit HostWorkspace(int64_t bytes) : memory(bytes, -1) {}
  operator Workspace() { return {memory.data(), int64_t(memory.size())}; }

  std::vector<char> memory;
};

// A random batch with ragged rows. Row 0 has the full size, and padding frames
// hold NaN.
struct Batch {
  Batch(unsigned seed, DType dtype, int rows, int frames, int label_width,
        int classes, double scale = 3)
      : layout{dtype, rows, frames, classes, seed % 2 == 0},
        width(label_width),
        values(layout.bytes()) {
    std::mt19937 random(seed);
    std::normal_distribution<double> normal(0, scale);
    options.blank_index = random() % classes;
    for (int row = 0; row < rows; ++row) {
      lengths.push_back(row == 0 ? frames : random() % (frames + 1));
      label_lengths.push_back(row == 0 ? width : random() % (width + 1));
      for (int u = 0; u < width; ++u) {
        labels.push_back((options.blank_index + 1 + random() % (classes - 1)) %
                         classes);
      }
      for (int t = 0; t < frames; ++t) {
        for (int c = 0; c < classes; ++c) {
          Set(row, t, c, t < lengths[row] ? normal(random) : NAN);
        }
      }
    }
  }

  void Set(int row, int t, int c, double value) {
    StoreScalar(values.data() + layout.offset(row, t), layout.dtype, c, value);
  }

  // Reads one element of an array that has the logits' layout and dtype.
  double Get(const std::vector<char>& array, int row, int t, int c) const {
    return LoadScalar(array.data() + layout.offset(row, t), layout.dtype, c);
  }

  LossProblem Problem() const {
    LossProblem problem;
    const DenseLabels dense = {IndexView(labels.data(), labels.size()),
                               layout.batch, width,
                               IndexView(label_lengths.data(), layout.batch)};
    CHECK(CheckLoss({layout, values.data()}, dense,
                    IndexView(lengths.data(), layout.batch), options, &problem)
              .ok());
    return problem;
  }

  std::vector<double> LogProbs(int row, int t) const {
    std::vector<double> frame(layout.classes);
    double total = -INFINITY;
    for (int c = 0; c < layout.classes; ++c) {
      total = LogAdd(total, frame[c] = Get(values, row, t, c));
    }
    for (double& value : frame) value -= total;
    return frame;
  }

  // Returns a row's loss, and writes its [T][C] gradient.
  double Loss(int row, std::vector<std::vector<double>>* gradient) const {
    const int frames = lengths[row], states = 2 * label_lengths[row] + 1;
    gradient->assign(layout.frames, std::vector<double>(layout.classes));
    if (frames == 0) return states == 1 ? 0 : INFINITY;
    const auto class_of = [&](int s) -> int {
      return s % 2 ? labels[row * width + s / 2] : options.blank_index;
    };
    std::vector<std::vector<double>> log_probs;
    for (int t = 0; t < frames; ++t) log_probs.push_back(LogProbs(row, t));
    // Both sweeps leave out their own frame's emission.
    const auto sweep = [&](int step) {
      std::vector sums(frames, std::vector<double>(states, -INFINITY));
      const int first = step > 0 ? 0 : frames - 1;
      for (int i = 0; i < std::min(2, states); ++i)
        sums[first][step > 0 ? i : states - 1 - i] = 0;
      for (int t = first; t + step >= 0 && t + step < frames; t += step) {
        for (int s = 0; s < states; ++s) {
          for (int hop = 0, to = s; hop < 3 && to >= 0 && to < states;
               ++hop, to += step) {
            if (hop == 2 && class_of(to) == class_of(s)) break;
            sums[t + step][to] = LogAdd(sums[t + step][to],
                                        sums[t][s] + log_probs[t][class_of(s)]);
          }
        }
      }
      return sums;
    };
    const auto alpha = sweep(1), beta = sweep(-1);
    const auto share = [&](int t, int s) {
      return alpha[t][s] + beta[t][s] + log_probs[t][class_of(s)];
    };
    double likelihood = -INFINITY;
    for (int s = 0; s < states; ++s)
      likelihood = LogAdd(likelihood, share(0, s));
    for (int t = 0; t < frames && likelihood > -INFINITY; ++t) {
      for (int c = 0; c < layout.classes; ++c)
        (*gradient)[t][c] = std::exp(log_probs[t][c]);
      for (int s = 0; s < states; ++s)
        (*gradient)[t][class_of(s)] -= std::exp(share(t, s) - likelihood);
    }
    return -likelihood;
  }

  // The textbook prefix beam search.
  std::vector<Hypothesis> Beam(int row, size_t beam_width,
                               double token_threshold) const {
    struct Ends {
      double total() const { return LogAdd(blank, label); }
      double blank = -INFINITY, label = -INFINITY;
    };
    std::vector<std::pair<std::vector<int32_t>, Ends>> beam = {
        {{}, {0, -INFINITY}}};
    for (int t = 0; t < lengths[row]; ++t) {
      std::vector<double> frame = LogProbs(row, t);
      const double floor =
          *std::max_element(frame.begin(), frame.end()) - token_threshold;
      for (double& score : frame) score = score < floor ? -INFINITY : score;
      std::map<std::vector<int32_t>, Ends> next;
      const auto add = [](double& sum, double score) {
        sum = LogAdd(sum, score);
      };
      for (const auto& [prefix, ends] : beam) {
        add(next[prefix].blank, ends.total() + frame[options.blank_index]);
        for (int c = 0; c < layout.classes; ++c) {
          if (c == options.blank_index) continue;
          const bool repeat = !prefix.empty() && prefix.back() == c;
          if (repeat) add(next[prefix].label, ends.label + frame[c]);
          std::vector<int32_t> longer = prefix;
          longer.push_back(c);
          add(next[longer].label,
              (repeat ? ends.blank : ends.total()) + frame[c]);
        }
      }
      beam.assign(next.begin(), next.end());
      std::sort(beam.begin(), beam.end(), [](const auto& a, const auto& b) {
        return a.second.total() > b.second.total();
      });
      beam.resize(std::min(beam.size(), beam_width));
    }
    std::vector<Hypothesis> results(beam_width);
    for (size_t i = 0; i < beam.size(); ++i) {
      if (beam[i].second.total() > -INFINITY)
        results[i] = {beam[i].first, beam[i].second.total()};
    }
    return results;
  }

  FrameLayout layout;
  int width;
  std::vector<char> values;
  std::vector<int32_t> lengths, labels, label_lengths;
  LossOptions options;
};

struct LossResult {
  bool operator==(const LossResult& other) const {
    return losses == other.losses && gradient == other.gradient;
  }

  std::vector<double> losses;
  std::vector<char> gradient;
};

inline void CheckLossResult(const Batch& batch, const LossResult& result) {
  const double tolerance = Tolerance(batch.layout.dtype);
  for (int row = 0; row < batch.layout.batch; ++row) {
    std::vector<std::vector<double>> gradient;
    CHECK_NEAR(result.losses[row], batch.Loss(row, &gradient), tolerance);
    for (int t = 0; t < batch.layout.frames; ++t) {
      for (int c = 0; c < batch.layout.classes; ++c) {
        CHECK_NEAR(batch.Get(result.gradient, row, t, c), gradient[t][c],
                   tolerance);
      }
    }
  }
}

struct AlignResult {
  bool operator==(const AlignResult& other) const {
    return path == other.path && spans == other.spans &&
           log_probs == other.log_probs;
  }

  std::vector<int32_t> path, spans;  // The starts, and then the ends.
  std::vector<char> log_probs;
};

// Checks that the path collapses to the labels, and that it is as likely as the
// one that a plain Viterbi search finds.
inline void CheckAlignResult(const Batch& batch, const AlignResult& result) {
  const int rows = batch.layout.batch, blank = batch.options.blank_index;
  for (int row = 0; row < rows; ++row) {
    const int32_t* labels = batch.labels.data() + row * batch.width;
    const int32_t* path = result.path.data() + row * batch.layout.frames;
    const int states = 2 * batch.label_lengths[row] + 1;
    const auto class_of = [&](int s) { return s % 2 ? labels[s / 2] : blank; };
    std::vector<double> best(states, -INFINITY);
    best[0] = 0;
    double along_path = 0;
    for (int t = 0; t < batch.lengths[row]; ++t) {
      const std::vector<double> frame = batch.LogProbs(row, t);
      for (int s = states; s-- > 0;) {
        if (s > 0) best[s] = std::max(best[s], best[s - 1]);
        if (s > 1 && class_of(s) != class_of(s - 2))
          best[s] = std::max(best[s], best[s - 2]);
        best[s] += frame[class_of(s)];
      }
      along_path += path[t] < 0 ? -INFINITY : frame[path[t]];
    }
    const double expected =
        std::max(best[states - 1], best[std::max(states - 2, 0)]);
    const DType accumulator = AccumulatorOf(batch.layout.dtype);
    CHECK_NEAR(LoadScalar(result.log_probs.data(), accumulator, row), expected,
               Tolerance(accumulator));
    if (expected == -INFINITY) continue;
    CHECK_NEAR(along_path, expected, 1e-12);
    std::vector<int32_t> rebuilt(batch.layout.frames, -1);
    std::fill_n(rebuilt.begin(), batch.lengths[row], blank);
    for (int u = 0, previous_end = 0; u < states / 2; ++u) {
      const int start = result.spans[row * batch.width + u];
      const int end = result.spans[(rows + row) * batch.width + u];
      CHECK(start >= previous_end + (u > 0 && labels[u] == labels[u - 1]) &&
            end > start);
      std::fill(rebuilt.begin() + start, rebuilt.begin() + (previous_end = end),
                labels[u]);
    }
    CHECK(std::equal(rebuilt.begin(), rebuilt.end(), path));
  }
}

// `greedy` must be decoded without merging repeats, and `beam` with top_paths
// equal to beam_width.
inline void CheckDecoded(const Batch& batch, const BeamOptions& options,
                         const std::vector<Hypothesis>& greedy,
                         const std::vector<Hypothesis>& beam) {
  const int width = options.beam_width;
  for (int row = 0; row < batch.layout.batch; ++row) {
    std::vector<int32_t> best_path;
    for (int t = 0; t < batch.lengths[row]; ++t) {
      const std::vector<double> frame = batch.LogProbs(row, t);
      const int best =
          std::max_element(frame.begin(), frame.end()) - frame.begin();
      if (best != batch.options.blank_index) best_path.push_back(best);
    }
    CHECK(greedy[row].labels == best_path);
    if (SizeOf(batch.layout.dtype) == 2) continue;  // 16-bit values often tie.
    const std::vector<Hypothesis> expected =
        batch.Beam(row, width, options.token_threshold);
    for (int i = 0; i < width; ++i) {
      CHECK(beam[row * width + i].labels == expected[i].labels);
      CHECK_NEAR(beam[row * width + i].score, expected[i].score,
                 Tolerance(batch.layout.dtype));
    }
  }
}

}  // namespace tf_ctc::testing

#endif  // TESTS_NATIVE_BATCH_H_
