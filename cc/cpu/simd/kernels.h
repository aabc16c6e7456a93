// The functions that are compiled once per instruction set, and the choice
// between those builds.
#ifndef CC_CPU_SIMD_KERNELS_H_
#define CC_CPU_SIMD_KERNELS_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "cc/core/loss_problem.h"
#include "cc/cpu/parallel.h"

namespace tf_ctc::cpu {

// All that the size of a row's workspace depends on.
struct RowShape {
  int64_t frames;
  int64_t labels;
  int64_t classes;
  bool slots_are_classes;
  int team;  // Threads that share the row.
};

struct RowTask {
  const LossProblem* problem;
  int64_t row;
  RowShape shape;
  Saving saving;
  SavedState saved;
  char* workspace;
  const ThreadPool* pool;
};

// Asks for `weights[row] * (softmax - posterior)` in the logits' layout.
struct GradientTask {
  const LossProblem* problem;
  ConstSavedState saved;
  const double* weights;
  bool with_softmax;
  char* output;
};

struct FramePeak {
  double value;   // NaN if the frame has a NaN.
  int32_t index;  // The lowest class with that value.
};

// One frame, as a beam search reads it.
template <class Real>
struct FrameSummary {
  const Real* values;
  FramePeak peak;
  Real sum;  // Of exp(value - peak), if asked for.
};

// `Real` is the type of the arithmetic. `scratch` holds a frame of them.
template <class Real>
struct TypedKernels {
  int64_t (*row_workspace_bytes)(const RowShape& shape);
  // The row's loss: +inf if infeasible, NaN if it has bad values, and nothing
  // if `Real` is too narrow for it.
  std::optional<double> (*solve_row)(const RowTask& task);
  void (*write_gradient)(const GradientTask& task, int64_t first_span,
                         int64_t last_span, Real* scratch);
  // Fills `peaks`, which is [B, T], for the real frames in the spans.
  // With `softmax`, their values are log-probabilities.
  void (*find_peaks)(const Emissions& emissions, bool softmax,
                     int64_t first_span, int64_t last_span, Real* scratch,
                     FramePeak* peaks);
  // Here `scratch` holds `count` frames.
  void (*summarize_frames)(const Emissions& emissions, int64_t row,
                           int64_t first, int count, bool with_sum,
                           Real* scratch, FrameSummary<Real>* summaries);
  // Lists the classes whose value is at least `cutoff`, and counts them.
  int32_t (*select_classes)(const Real* values, int32_t classes, Real cutoff,
                            int32_t* selected);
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
};

// The builds that this CPU can run, fastest first.
const std::vector<const Kernels*>& SupportedKernels();

// The fastest build, unless UseKernels chose another.
const Kernels& ActiveKernels();

// For tests and benchmarks. False if this CPU cannot run `name`.
bool UseKernels(std::string_view name);

// Defined by the file of each name. On AArch64 the baseline is NEON.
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

#endif  // CC_CPU_SIMD_KERNELS_H_
