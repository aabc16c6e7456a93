#include <string>

#include "cc/cuda/device.cuh"

namespace tf_ctc::cuda {
namespace {

std::string Dotted(int version) {
  return std::to_string(version / 1000) + "." +
         std::to_string(version % 1000 / 10);
}

std::string Advice(cudaError_t error) {
  if (error == cudaErrorNoKernelImageForDevice) {
    return " This GPU is older than any that the kernels were built for. Build "
           "again with nvcc 12, or with TF_CTC_OPS_CUDA=0.";
  }
  if (error != cudaErrorInsufficientDriver &&
      error != cudaErrorUnsupportedPtxVersion) {
    return "";
  }
  const int driver = DriverVersion();
  return " tf_ctc_ops was built with CUDA " + Dotted(CUDART_VERSION) +
         ", but " +
         (driver == 0
              ? "there is no NVIDIA driver"
              : "the NVIDIA driver supports only CUDA " + Dotted(driver)) +
         ". Update the driver, or build again with an older nvcc or with "
         "TF_CTC_OPS_CUDA=0.";
}

}  // namespace

const char* BuiltVersion() {
  static const std::string version = Dotted(CUDART_VERSION);
  return version.c_str();
}

int DriverVersion() {
  int version = 0;
  return cudaDriverGetVersion(&version) == cudaSuccess ? version : 0;
}

// tools/packaging/cuda_build.py defines CTC_ARCHITECTURES.
#define CTC_QUOTE(...) #__VA_ARGS__
#define CTC_QUOTE_VALUE(...) CTC_QUOTE(__VA_ARGS__)
const char* BuiltArchitectures() { return CTC_QUOTE_VALUE(CTC_ARCHITECTURES); }

Status Check(cudaError_t error, const char* action) {
  if (error == cudaSuccess) return {};
  return {error == cudaErrorMemoryAllocation ? Status::Code::kResourceExhausted
                                             : Status::Code::kInternal,
          std::string("CUDA failed to ") + action + ": " +
              cudaGetErrorString(error) + "." + Advice(error)};
}

Status Copy(void* target, const void* source, int64_t bytes, Stream stream) {
  if (bytes == 0) return {};
  return Check(
      cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream),
      "copy memory");
}

Status CopyAndWait(void* target, const void* source, int64_t bytes,
                   Stream stream) {
  CTC_RETURN_IF_ERROR(Copy(target, source, bytes, stream));
  return Check(cudaStreamSynchronize(stream), "finish its stream");
}

}  // namespace tf_ctc::cuda
