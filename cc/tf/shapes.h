// What the ops' shape functions share.
//
// Shape functions check only ranks. Sizes that disagree are left to the
// kernels, so that the error is the same eagerly and in a graph.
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

inline absl::Status VectorsShape(InferenceContext* c) {
  for (int i = 0; i < c->num_outputs(); ++i) {
    c->set_output(i, c->Vector(c->UnknownDim()));
  }
  return absl::OkStatus();
}

struct FrameDims {
  ShapeHandle shape;
  DimensionHandle batch, frames, classes;
};

// Input 0 of every op that reads frames is the frames.
inline absl::Status GetFrameDims(InferenceContext* c, FrameDims* dims) {
  bool time_major;
  TF_RETURN_IF_ERROR(c->GetAttr("time_major", &time_major));
  TF_RETURN_IF_ERROR(c->WithRank(c->input(0), 3, &dims->shape));
  dims->batch = c->Dim(dims->shape, time_major ? 1 : 0);
  dims->frames = c->Dim(dims->shape, time_major ? 0 : 1);
  dims->classes = c->Dim(dims->shape, 2);
  return absl::OkStatus();
}

// Takes an unknown batch size from the first axis of `shape`.
inline void RefineBatch(InferenceContext* c, ShapeHandle shape,
                        FrameDims* dims) {
  if (!c->ValueKnown(dims->batch)) dims->batch = c->Dim(shape, 0);
}

}  // namespace tf_ctc

#endif  // CC_TF_SHAPES_H_
