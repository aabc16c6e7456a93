// Builds the kernels for one instruction set. The including file selects it by
// defining CTC_SIMD_NAMESPACE, CTC_SIMD_NAME, CTC_SIMD_BYTES and, unless it is
// the baseline, CTC_SIMD_FEATURES.
//
// The instruction set is switched on by a pragma, after every shared header.
// With a compiler flag instead, shared inline functions would be built with it
// too, and the linker could hand an AVX copy to a CPU without AVX. So the files
// included below the pragma include nothing themselves.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>

#if defined(__x86_64__)
#ifndef __clang__
// GCC 12 warns about the deliberately undefined values in its own intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop
#else
#include <immintrin.h>
#endif
#elif defined(__wasm__)
#include <wasm_simd128.h>
#else
#include <arm_neon.h>
#endif

#include "cc/core/arena.h"
#include "cc/cpu/parallel.h"
#include "cc/simd/kernels.h"

#define CTC_PRAGMA_TEXT(...) _Pragma(#__VA_ARGS__)
#define CTC_PRAGMA(...) CTC_PRAGMA_TEXT(__VA_ARGS__)
#define CTC_INLINE inline __attribute__((always_inline))
#define CTC_UNROLL CTC_PRAGMA(GCC unroll 16)

#if defined(CTC_SIMD_FEATURES) && defined(__clang__)
CTC_PRAGMA(clang attribute push(__attribute__((target(CTC_SIMD_FEATURES))),
                                apply_to = function))
#elif defined(CTC_SIMD_FEATURES)
CTC_PRAGMA(GCC push_options)
CTC_PRAGMA(GCC target(CTC_SIMD_FEATURES))
#endif

namespace tf_ctc::cpu::CTC_SIMD_NAMESPACE {
namespace {

// The order matters. Each file says at its top which earlier ones it needs.
// clang-format off
#include "cc/simd/vector.inc"
#include "cc/simd/shuffle.inc"
#include "cc/core/half.inc"
#include "cc/simd/convert.inc"
#include "cc/lattice/scaled.inc"
#include "cc/simd/exp.inc"
#include "cc/simd/frame.inc"
#include "cc/simd/frame_peaks.inc"
#ifndef CTC_TEXT_ONLY
#include "cc/simd/weighted_sums.inc"
#include "cc/lattice/dual.inc"
#include "cc/lattice/row_frames.inc"
#include "cc/lattice/row_layout.inc"
#include "cc/lattice/row_emissions.inc"
#include "cc/lattice/row_sweeps.inc"
#include "cc/lattice/row_solver.inc"
#include "cc/lattice/short_rows.inc"
#include "cc/lattice/gradient.inc"
#include "cc/lattice/hessian.inc"
#include "cc/lattice/viterbi.inc"
#endif
// clang-format on

template <class Real>
constexpr TypedKernels<Real> kTypedKernels = {
    FindPeaks<Real>,
    SummarizeFrames<Real>,
    SelectClasses<Real>,
#ifndef CTC_TEXT_ONLY
    RowWorkspaceBytes<Real, Scaled>,
    SolveRow<Real, Scaled>,
    WriteGradient<Real>,
    WriteHessianProduct<Real>,
    AlignWorkspaceBytes<Real>,
    AlignRow<Real>,
#endif
};

}  // namespace

// A build of the text engine alone leaves the rest null.
const Kernels kKernels = {CTC_SIMD_NAME,
                          kTypedKernels<float>,
                          kTypedKernels<double>,
#ifndef CTC_TEXT_ONLY
                          RowWorkspaceBytes<double, Dual>,
                          SolveRow<double, Dual>,
                          kLanes<float>,
                          ShortRowsWorkspaceBytes,
                          SolveShortRows,
                          Exponentials,
                          SumOverFrames
#endif
};

}  // namespace tf_ctc::cpu::CTC_SIMD_NAMESPACE

#if defined(CTC_SIMD_FEATURES) && defined(__clang__)
CTC_PRAGMA(clang attribute pop)
#elif defined(CTC_SIMD_FEATURES)
CTC_PRAGMA(GCC pop_options)
#endif
