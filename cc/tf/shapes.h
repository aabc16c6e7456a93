// What the ops' shape functions share.
#ifndef CC_TF_SHAPES_H_
#define CC_TF_SHAPES_H_

#include <vector>

#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/shape_inference.h"

namespace tf_ctc {

using tensorflow::shape_inference::DimensionHandle;
using tensorflow::shape_inference::InferenceContext;
using tensorflow::shape_inference::ShapeHandle;

inline absl::Status RequireRank(InferenceContext* c, const char* name,
                                int rank) {
  std::vector<ShapeHandle> shapes;
  TF_RETURN_IF_ERROR(c->input(name, &shapes));
  for (ShapeHandle shape : shapes) {
    TF_RETURN_IF_ERROR(c->WithRank(shape, rank, &shape));
  }
  return absl::OkStatus();
}

}  // namespace tf_ctc

#endif  // CC_TF_SHAPES_H_
