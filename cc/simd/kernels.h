// The functions that are compiled once per instruction set, and the choice
// between those builds.
#ifndef CC_SIMD_KERNELS_H_
#define CC_SIMD_KERNELS_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "cc/core/alignment.h"
#include "cc/core/loss_problem.h"
#include "cc/cpu/parallel.h"

namespace tf_ctc::cpu {

// The loss works through a row in blocks of consecutive frames, and keeps alpha
// for one block at a time. This is a block's target size, chosen to stay in the
// L2 cache. Recomputing the other blocks from checkpoints is faster than
// fetching them from memory, and bounds the workspace.
inline constexpr int64_t kBlockBytes = 256 << 10;

inline constexpr uint64_t kPage = 4096;

// A short row is within these limits; see cc/lattice/short_rows.inc.
inline constexpr int64_t kShortRowFrames = 128;
inline constexpr int64_t kShortRowLabels = 15;
inline constexpr int64_t kShortRowClasses = 128;
// The most short rows that any instruction set solves at once.
inline constexpr int kMostShortRows = 16;

// This depends on nothing else in the batch, since it changes the row's bits.
inline bool IsShort(const LossProblem& problem, int64_t row) {
  const LossOptions& options = problem.options;
  return problem.lengths[row] > 0 && problem.lengths[row] <= kShortRowFrames &&
         problem.labels.length(row) <= kShortRowLabels &&
         problem.values.classes <= kShortRowClasses &&
         problem.values.dtype != DType::kFloat64 && options.merge_repeated &&
         options.delay_penalty == 0 && options.input_kind != InputKind::kProbs;
}

// Everything that determines the size of a row's workspace.
struct RowShape {
  static RowShape Of(const LossProblem& problem, int64_t row) {
    return {problem.lengths[row], problem.labels.length(row),
            problem.values.classes, problem.slots_are_classes(),
            problem.options.delay_penalty != 0};
  }

  // Grows to as many frames and labels as another row has.
  void Cover(const RowShape& other) {
    frames = std::max(frames, other.frames);
    labels = std::max(labels, other.labels);
  }

  int64_t frames;
  int64_t labels;
  int64_t classes;
  bool slots_are_classes;
  // Whether there is a delay penalty.
  bool delayed;
  int team = 1;  // How many threads work on the row together.
  int64_t block_bytes = kBlockBytes;
};

struct AlignTask {
  const LossProblem* problem;
  int64_t row;
  RowShape shape;
  int64_t choice_bytes;
  // The caller has filled these as for a row without an alignment.
  AlignmentOutputs outputs;
  Workspace workspace;
};

struct RowTask {
  const LossProblem* problem;
  int64_t row;
  int64_t next_row;  // Only a hint, for prefetching.
  RowShape shape;
  InputKind kind;  // The row's own, which is never kAuto.
  Saving saving;
  SavedState saved;
  Workspace workspace;
  const ThreadPool* pool;
  // Only for `solve_tangents`. It has the logits' layout and dtype.
  const void* direction;
};

// Short rows, whose inputs are taken as logits unless they are
// log-probabilities.
struct ShortRowsTask {
  const LossProblem* problem;
  const int32_t* rows;
  int count;  // From 1 to Kernels::short_rows_at_once.
  Saving saving;
  SavedState saved;
  Workspace workspace;
  // One for each row. It is left empty if the row needs `solve_row`.
  std::optional<double>* losses;
};

// Asks for `weights[row] * (softmax - posterior)` in the logits' layout.
struct GradientTask {
  const LossProblem* problem;
  ConstSavedState saved;
  const double* weights;
  bool with_softmax;
  char* output;
  const void* direction = nullptr;  // Only for a Hessian-vector product.
};

struct FramePeak {
  double value;   // NaN if the frame has a NaN.
  int32_t index;  // The lowest class with that value.
};

// One frame as a beam search reads it. Its peak is its largest value.
template <class Real>
struct FrameSummary {
  // The peak as a logit or a log-probability. A frame is usable if it is
  // finite.
  double LogPeak() const {
    return kind == InputKind::kProbs ? std::log(peak.value / scale)
                                     : peak.value;
  }
  float PeakProbability() const {
    return kind == InputKind::kLogits  ? 1 / sum
           : kind == InputKind::kProbs ? peak.value / scale
                                       : std::exp(peak.value);
  }

  // Whether all classes have the same value, as in the padding of a batch. The
  // peak is then the first, so other frames seldom need the whole comparison.
  bool PrefersNoClass(int32_t classes) const {
    if (peak.index != 0 || classes < 2 || values[0] == INFINITY) return false;
    for (int32_t c = 1; c < classes; ++c) {
      if (values[c] != values[0]) return false;
    }
    return true;
  }

  const Real* values;
  FramePeak peak;
  // The probability of all classes together over that of the peak. It is left
  // at 1 for log-probabilities.
  Real sum;
  InputKind kind;  // The frame's own, which is never kAuto.
  // Probabilities are divided by this. It is their sum if kAuto has found them.
  Real scale = 1;
};

// sums[k] is the sum over t of weights[t] * odds[t][candidates[k]].
struct WeightedSums {
  const double* odds;  // [frames, classes]
  const double* weights;
  int64_t frames, classes;
  const int32_t* candidates;  // Null stands for all classes.
  int64_t count;
  double* sums;
};

// `Real` is the type of the arithmetic. Unless noted, `scratch` has room for
// one frame of `Real`. The span numbers are those of Spans, in parallel.h.
template <class Real>
struct TypedKernels {
  // Fills `peaks`, which is [B, T], for the frames in the spans that are not
  // padding. With `softmax`, the peaks' values are log-probabilities.
  void (*find_peaks)(const Emissions& emissions, bool softmax,
                     int64_t first_span, int64_t last_span, Real* scratch,
                     FramePeak* peaks);
  // Summarises `count` frames of a row. `scratch` has room for all of them.
  // With kAuto, each frame is judged on its own, so that it does not matter how
  // a stream is cut into chunks.
  void (*summarize_frames)(const Emissions& emissions, int64_t row,
                           int64_t first, int count, InputKind kind,
                           Real* scratch, FrameSummary<Real>* summaries);
  // Writes the classes whose value is at least `cutoff` to `selected`, and
  // returns their number.
  int32_t (*select_classes)(const Real* values, int32_t classes, Real cutoff,
                            int32_t* selected);
  int64_t (*row_workspace_bytes)(const RowShape& shape);
  // Returns the row's loss: +inf if the row is infeasible, NaN if it has bad
  // values, and nullopt if it has to be solved again in float64.
  std::optional<double> (*solve_row)(const RowTask& task);
  // Here `scratch` is zeros, for two frames and a page.
  void (*write_gradient)(const GradientTask& task, int64_t first_span,
                         int64_t last_span, Real* scratch);
  // Here `task.saved.posteriors` holds the output of `solve_tangents`, and
  // `scratch` has room for three frames.
  void (*write_hessian_product)(const GradientTask& task, int64_t first_span,
                                int64_t last_span, Real* scratch);
  int64_t (*align_workspace_bytes)(const AlignTask& task);
  // Returns the best path's log-probability.
  double (*align_row)(const AlignTask& task);
};

struct Kernels {
  template <class Real>
  const TypedKernels<Real>& in() const {
    if constexpr (sizeof(Real) == 4) {
      return float32;
    } else {
      return float64;
    }
  }

  const char* name;
  TypedKernels<float> float32;
  TypedKernels<double> float64;
  // Like `solve_row`, but saves tangents: the posteriors' derivatives along
  // `task.direction`. Tangents are differences of long sums, so they are always
  // computed in float64.
  int64_t (*tangent_workspace_bytes)(const RowShape& shape);
  std::optional<double> (*solve_tangents)(const RowTask& task);
  int short_rows_at_once;
  // `largest` has the most frames and the most labels of any of the rows.
  int64_t (*short_rows_workspace_bytes)(const RowShape& largest);
  void (*solve_short_rows)(const ShortRowsTask& task);
  // Writes exp(value - peak) for each value, in place if wanted.
  void (*exponentials)(const double* values, int64_t count, double peak,
                       double* odds);
  void (*sum_over_frames)(const WeightedSums& task);
};

// The builds that this CPU can run, fastest first.
const std::vector<const Kernels*>& SupportedKernels();

// The fastest build, unless UseKernels chose another.
const Kernels& ActiveKernels();

// Selects a build, for tests and benchmarks. Returns false if this CPU cannot
// run the build called `name`.
bool UseKernels(std::string_view name);

// Each is defined in the .cc file named after its namespace. On AArch64 the
// baseline is NEON.
namespace baseline {
extern const Kernels kKernels;
}
namespace avx2 {
extern const Kernels kKernels;
}
namespace avx512 {
extern const Kernels kKernels;
}

}  // namespace tf_ctc::cpu

#endif  // CC_SIMD_KERNELS_H_
