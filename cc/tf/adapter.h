// Translates between TensorFlow's types and the core's.
#ifndef CC_TF_ADAPTER_H_
#define CC_TF_ADAPTER_H_

#include <optional>
#include <string>

#include "cc/core/choice.h"
#include "cc/core/views.h"
#include "cc/cpu/parallel.h"
#include "tensorflow/core/framework/op_kernel.h"

namespace tf_ctc {

namespace tf = ::tensorflow;

inline absl::Status ToTf(const Status& status) {
  return absl::Status(static_cast<absl::StatusCode>(status.code),
                      status.message);
}

// A kernel that reports by returning a status, and survives a failed `new`.
class Kernel : public tf::OpKernel {
 public:
  using OpKernel::OpKernel;

  void Compute(tf::OpKernelContext* context) final {
    const Status caught = CatchOutOfMemory([&] {
      if (absl::Status status = Run(context); !status.ok()) {
        context->CtxFailure(status);
      }
      return Status();
    });
    if (!caught.ok()) context->SetStatus(ToTf(caught));
  }

 private:
  virtual absl::Status Run(tf::OpKernelContext* context) const = 0;
};

// Reads a string attribute through one of the core's parsers.
template <class Enum>
absl::Status GetChoice(tf::OpKernelConstruction* context, const char* name,
                       Status (*parse)(std::string_view, Enum*), Enum* value) {
  std::string word;
  TF_RETURN_IF_ERROR(context->GetAttr(name, &word));
  return ToTf(parse(word, value));
}

// `words` are in the order of the enumerators.
template <class Enum>
absl::Status GetChoice(tf::OpKernelConstruction* context, const char* name,
                       std::initializer_list<std::string_view> words,
                       Enum* value) {
  std::string word;
  TF_RETURN_IF_ERROR(context->GetAttr(name, &word));
  return ToTf(ParseChoice(name, word, words, value));
}

// Shape functions do not run eagerly, so kernels check ranks too.
inline absl::Status CheckRank(const tf::Tensor& tensor, const char* name,
                              int rank) {
  if (tensor.dims() == rank) return absl::OkStatus();
  return ToTf(InvalidArgument(name, " must have rank ", rank,
                              ", but has shape ",
                              tensor.shape().DebugString()));
}

inline DType DTypeOf(tf::DataType dtype) {
  return dtype == tf::DT_HALF       ? DType::kFloat16
         : dtype == tf::DT_BFLOAT16 ? DType::kBFloat16
         : dtype == tf::DT_FLOAT    ? DType::kFloat32
                                    : DType::kFloat64;
}

inline tf::DataType AccumulatorOf(tf::DataType dtype) {
  return dtype == tf::DT_DOUBLE ? tf::DT_DOUBLE : tf::DT_FLOAT;
}

inline absl::Status GetFrames(const tf::Tensor& tensor, const char* name,
                              bool time_major, FramesView* view) {
  TF_RETURN_IF_ERROR(CheckRank(tensor, name, 3));
  *view = {FrameLayout::Of(DTypeOf(tensor.dtype()), tensor.dim_size(0),
                           tensor.dim_size(1), tensor.dim_size(2), time_major),
           tensor.data()};
  return absl::OkStatus();
}

inline std::string_view BytesOf(const tf::Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()),
          tensor.NumElements() * size_t(tf::DataTypeSize(tensor.dtype()))};
}

inline IndexView IndicesOf(const tf::Tensor& tensor) {
  const int64_t size = tensor.NumElements();
  return tensor.dtype() == tf::DT_INT32
             ? IndexView(static_cast<const int32_t*>(tensor.data()), size)
             : IndexView(static_cast<const int64_t*>(tensor.data()), size);
}

// For an input that is one tensor, or a list of at most one.
inline absl::Status GetLengths(tf::OpKernelContext* context, const char* name,
                               std::optional<IndexView>* lengths) {
  int begin, end;
  TF_RETURN_IF_ERROR(context->op_kernel().InputRange(name, &begin, &end));
  if (begin == end) return absl::OkStatus();
  if (end - begin > 1) {
    return ToTf(InvalidArgument(name, " must be at most one tensor"));
  }
  TF_RETURN_IF_ERROR(CheckRank(context->input(begin), name, 1));
  *lengths = IndicesOf(context->input(begin));
  return absl::OkStatus();
}

// Unlike TensorShape's constructor, this does not abort on overflow.
inline absl::Status AllocateOutput(tf::OpKernelContext* context, int index,
                                   absl::Span<const int64_t> dims,
                                   tf::Tensor** tensor) {
  tf::TensorShape shape;
  TF_RETURN_IF_ERROR(tf::TensorShape::BuildTensorShape(dims, &shape));
  return context->allocate_output(index, shape, tensor);
}

inline cpu::ThreadPool IntraOpPool(tf::OpKernelContext* context) {
  const auto* threads = context->device()->tensorflow_cpu_worker_threads();
  return {threads->num_threads,
          [pool = threads->workers](std::function<void()> work) {
            pool->Schedule(std::move(work));
          }};
}

}  // namespace tf_ctc

#endif  // CC_TF_ADAPTER_H_
