// Helpers for launches, warp operations and element types. The kernels use only
// the part of CUDA that the tests' emulator supports: a single kernel
// parameter, dynamic shared memory, and operations on whole warps.
#ifndef CC_CUDA_DEVICE_CUH_
#define CC_CUDA_DEVICE_CUH_

#include <cuda_runtime.h>

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "cc/core/views.h"
#include "cc/cuda/runtime.h"

#define CTC_INLINE __device__ __forceinline__

namespace tf_ctc::cuda {

inline constexpr int kWarp = 32;
inline constexpr unsigned kWholeWarp = 0xffffffff;
inline constexpr int kWarpsPerBlock = 4;
// The compiler keeps each load behind the store or branch before it. So a loop
// that would wait for memory loads this many values in each lane at once.
inline constexpr int kLoadsInFlight = 8;

Status Check(cudaError_t error, const char* action);

// Queues a copy on the stream. If `source` is pageable host memory, it can be
// freed as soon as this returns.
Status Copy(void* target, const void* source, int64_t bytes, Stream stream);

template <class Parameters>
Status Launch(void (*kernel)(Parameters), int64_t blocks, int threads,
              size_t shared_bytes, Stream stream, Parameters parameters) {
  if (blocks == 0) return {};
  if (blocks > INT32_MAX)
    return InvalidArgument("the batch has too many frames for one launch");
  void* arguments[] = {&parameters};
  return Check(cudaLaunchKernel(kernel, dim3(blocks), dim3(threads), arguments,
                                shared_bytes, stream),
               "launch a kernel");
}

// Launches one warp per item. The kernel finds its item with WarpIndex().
template <class Parameters>
Status LaunchWarps(void (*kernel)(Parameters), int64_t items, Stream stream,
                   Parameters parameters, size_t shared_bytes = 0) {
  return Launch(kernel, DivideUp(items, kWarpsPerBlock), kWarpsPerBlock * kWarp,
                shared_bytes, stream, parameters);
}

CTC_INLINE int LaneIndex() { return threadIdx.x % kWarp; }
CTC_INLINE int64_t WarpIndex() {
  return int64_t{blockIdx.x} * kWarpsPerBlock + threadIdx.x / kWarp;
}

struct FramePlace {
  int64_t row, frame;
};

// Finds this warp's frame, with warps assigned to frames in memory order.
// Returns false if the warp is past the last frame.
CTC_INLINE bool FindFrame(const FrameLayout& layout, FramePlace* place) {
  const int64_t index = WarpIndex();
  const int64_t inner = layout.time_major ? layout.batch : layout.frames;
  const int64_t major = index / inner, minor = index - major * inner;
  *place =
      layout.time_major ? FramePlace{minor, major} : FramePlace{major, minor};
  return index < layout.batch * layout.frames;
}

template <class T>
CTC_INLINE T& Shared() {
#ifdef __CUDACC__
  extern __shared__ __align__(16) char shared_bytes[];
  return *reinterpret_cast<T*>(shared_bytes);
#else
  return *static_cast<T*>(emulator::SharedMemory());
#endif
}

template <class T>
CTC_INLINE T Max(T a, T b) {
  return a > b ? a : b;
}

template <class T>
CTC_INLINE T Min(T a, T b) {
  return a < b ? a : b;
}

// Lets other warps run while this one waits for memory to change.
CTC_INLINE void Pause() {
#if !defined(__CUDACC__) || __CUDA_ARCH__ >= 700
  __nanosleep(20);
#endif
}

// Starts to bring an address into the L1 cache.
CTC_INLINE void Prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDACC__
  asm volatile("prefetch.L1 [%0];" ::"l"(address));
#endif
}

// A shuffle or a ballot makes a warp's lanes wait for each other, but does not
// order their memory accesses. Call this before one that must do both.
CTC_INLINE void OrderWarpMemory() { __syncwarp(); }

CTC_INLINE bool WarpAny(bool vote) {
  return __ballot_sync(kWholeWarp, vote) != 0;
}

// Returns a bit for each lane that has the same value as this one.
CTC_INLINE unsigned LanesWithSame(int32_t value) {
#if !defined(__CUDACC__) || __CUDA_ARCH__ >= 700
  return __match_any_sync(kWholeWarp, value);
#else
  unsigned lanes = 0;
  for (int lane = 0; lane < kWarp; ++lane)
    lanes |= unsigned{__shfl_sync(kWholeWarp, value, lane) == value} << lane;
  return lanes;
#endif
}

// WarpSum and WarpMax are deterministic, and return the same bits in every
// lane.
template <class T>
CTC_INLINE T WarpSum(T value) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(kWholeWarp, value, distance);
  }
  return value;
}

template <class T>
CTC_INLINE T WarpMax(T value) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    const T other = __shfl_xor_sync(kWholeWarp, value, distance);
    value = other > value ? other : value;
  }
  return value;
}

// Stream compaction across a warp. Returns the output index for this lane's
// item if `keep` is set, counting from `*count`. Adds the number of items that
// the warp keeps to `*count`.
CTC_INLINE int32_t PlaceAmongKept(bool keep, int32_t* count) {
  const unsigned kept = __ballot_sync(kWholeWarp, keep);
  const int32_t place = *count + __popc(kept & ((1u << LaneIndex()) - 1));
  *count += __popc(kept);
  return place;
}

template <class To, class From>
CTC_INLINE To BitCast(From from) {
  To to;
  memcpy(&to, &from, sizeof(to));
  return to;
}

template <class T>
CTC_INLINE T Splat(T value) {
  return value;
}

#include "cc/core/half.inc"

struct Float16 {
  Float16() = default;
  CTC_INLINE explicit Float16(float value) : bits(ToFloat16<uint32_t>(value)) {}
  CTC_INLINE operator float() const {
    return FromFloat16<float, uint32_t>(bits);
  }
  uint16_t bits;
};

struct BFloat16 {
  BFloat16() = default;
  CTC_INLINE explicit BFloat16(float value)
      : bits(ToBFloat16<uint32_t>(value)) {}
  CTC_INLINE operator float() const {
    return FromBFloat16<float, uint32_t>(bits);
  }
  uint16_t bits;
};

template <class Element>
using RealOf =
    std::conditional_t<std::is_same_v<Element, double>, double, float>;

// Calls `function` with a value of the dtype's C++ type.
template <class Function>
auto WithElement(DType dtype, Function function) {
  if (dtype == DType::kFloat16) return function(Float16());
  if (dtype == DType::kBFloat16) return function(BFloat16());
  if (dtype == DType::kFloat32) return function(float());
  return function(double());
}

template <class Element>
CTC_INLINE const Element* FrameAt(const FramesView& view, FramePlace place) {
  return reinterpret_cast<const Element*>(view.at(place.row, place.frame));
}

// Stores one element of an array whose type is known only at run time.
template <class Real>
CTC_INLINE void StoreElement(void* array, DType dtype, int64_t i, Real value) {
  if (dtype == DType::kFloat16) {
    static_cast<Float16*>(array)[i] = Float16(value);
  } else if (dtype == DType::kBFloat16) {
    static_cast<BFloat16*>(array)[i] = BFloat16(value);
  } else {
    static_cast<Real*>(array)[i] = value;
  }
}

CTC_INLINE float MulAdd(float a, float b, float c) { return fmaf(a, b, c); }
CTC_INLINE double MulAdd(double a, double b, double c) { return fma(a, b, c); }

CTC_INLINE float Exp(float x) { return expf(x); }
CTC_INLINE double Exp(double x) { return exp(x); }

CTC_INLINE float Log1p(float x) { return log1pf(x); }
CTC_INLINE double Log1p(double x) { return log1p(x); }

// Returns the sum of exp(value - peak) over a frame. The whole warp must call
// it. Summing short runs keeps the rounding error from growing with the count.
template <class Element, class Real>
CTC_INLINE Real WarpSumOfExp(const Element* values, int32_t classes,
                             Real peak) {
  constexpr int64_t kRun = 32 * kWarp;
  double total = 0;
  for (int64_t begin = 0; begin < classes; begin += kRun) {
    const int32_t end = begin + kRun < classes ? begin + kRun : classes;
    Real partial = 0;
#pragma unroll 4
    for (int32_t c = begin + LaneIndex(); c < end; c += kWarp)
      partial += Exp(Real(values[c]) - peak);
    total += partial;
  }
  return WarpSum(Real(total));
}

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_DEVICE_CUH_
