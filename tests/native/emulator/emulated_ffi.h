// Stand-ins for the stream and the scratch allocator that XLA gives a handler
// on a GPU, so that the CUDA handlers can run on XLA's CPU backend.
#ifndef TESTS_NATIVE_EMULATOR_EMULATED_FFI_H_
#define TESTS_NATIVE_EMULATOR_EMULATED_FFI_H_

#include <optional>
#include <vector>

#include "cc/cuda/runtime.h"
#include "xla/ffi/api/ffi.h"

struct StreamContext {};

struct Scratch {
  std::optional<void*> Allocate(size_t bytes) {
    return blocks.emplace_back(bytes, -1).data();
  }

  std::vector<std::vector<char>> blocks;
};

template <class Value>
struct DecodesToDefault {
  using Type = Value;

  template <class... Unused>
  static std::optional<Type> Decode(Unused&&...) {
    return Type();
  }
};

template <>
struct xla::ffi::CtxDecoding<StreamContext>
    : DecodesToDefault<tf_ctc::cuda::Stream> {};
template <>
struct xla::ffi::CtxDecoding<Scratch> : DecodesToDefault<Scratch> {};

#endif  // TESTS_NATIVE_EMULATOR_EMULATED_FFI_H_
