// The functions that are compiled once per instruction set, and the choice
// between those builds.
#ifndef CC_CPU_SIMD_KERNELS_H_
#define CC_CPU_SIMD_KERNELS_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "cc/core/alignment.h"
#include "cc/core/loss_problem.h"
#include "cc/cpu/parallel.h"

namespace tf_ctc::cpu {

// The forward variables of a block of tiles are kept, and should stay in the L2
// cache. Recomputing the other blocks from checkpoints is faster than fetching
// them from memory, and bounds the workspace.
inline constexpr int64_t kBlockBytes = 256 << 10;

// All that the size of a row's workspace depends on.
struct RowShape {
  static RowShape Of(const LossProblem& problem, int64_t row) {
    return {problem.lengths[row], problem.labels.length(row),
            problem.values.classes, problem.slots_are_classes(),
            problem.options.delay_penalty != 0};
  }

  int64_t frames;
  int64_t labels;
  int64_t classes;
  bool slots_are_classes;
  bool delayed;
  int team = 1;  // Threads that share the row.
  int64_t block_bytes = kBlockBytes;
};

struct AlignTask {
  const LossProblem* problem;
  int64_t row;
  RowShape shape;
  int64_t choice_bytes;
  AlignmentOutputs outputs;  // Filled as for a row without an alignment.
  char* workspace;
};

struct RowTask {
  const LossProblem* problem;
  int64_t row;
  RowShape shape;
  Saving saving;
  SavedState saved;
  char* workspace;
  const ThreadPool* pool;
  const void* direction;  // Like the logits; only for tangents.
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
  // The saved posteriors are their tangents, and `scratch` holds three frames.
  void (*write_hessian_product)(const GradientTask& task, int64_t first_span,
                                int64_t last_span, Real* scratch);
  int64_t (*align_workspace_bytes)(const AlignTask& task);
  double (*align_row)(const AlignTask& task);  // The log-probability.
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
  // As `solve_row`, but saves the posteriors' derivatives along the direction.
  // They are differences of long sums, so they are always made in float64.
  int64_t (*tangent_workspace_bytes)(const RowShape& shape);
  std::optional<double> (*solve_tangents)(const RowTask& task);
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
