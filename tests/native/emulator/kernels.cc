// The CUDA sources, for a host compiler.
#include "cc/cuda/align.cu"
#include "cc/cuda/beam.cu"
#include "cc/cuda/greedy.cu"
#include "cc/cuda/loss.cu"
#include "cc/cuda/runtime.cu"
