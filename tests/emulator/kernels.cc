// The CUDA sources, for a host compiler.
#include "cc/cuda/beam.cu"
#include "cc/cuda/greedy.cu"
#include "cc/cuda/loss.cu"
#include "cc/cuda/runtime.cu"
