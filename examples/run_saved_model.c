// Runs a SavedModel that ends in CTCDecoder, without Python.
//
//   run_saved_model OP_LIBRARY MODEL_DIR INPUT_OP OUTPUT_OP OUTPUT_INDEX B T F
//
// It reads B * T * F numbers from standard input, and prints B lines of text.
// docs/serving.md says how to build it, and where the names come from.

#include <stdio.h>
#include <stdlib.h>

#include "tensorflow/c/c_api.h"

static void Require(int condition, const char* message) {
  if (condition) return;
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static void RequireOk(TF_Status* status) {
  Require(TF_GetCode(status) == TF_OK, TF_Message(status));
}

int main(int argc, char** argv) {
  Require(argc == 9,
          "usage: OP_LIBRARY MODEL_DIR INPUT_OP OUTPUT_OP OUTPUT_INDEX B T F");
  TF_Status* status = TF_NewStatus();
  TF_LoadLibrary(argv[1], status);
  RequireOk(status);

  const char* tag = "serve";
  TF_Graph* graph = TF_NewGraph();
  TF_Session* session = TF_LoadSessionFromSavedModel(
      TF_NewSessionOptions(), NULL, argv[2], &tag, 1, graph, NULL, status);
  RequireOk(status);
  const TF_Output input = {TF_GraphOperationByName(graph, argv[3]), 0};
  const TF_Output output = {TF_GraphOperationByName(graph, argv[4]),
                            atoi(argv[5])};
  Require(input.oper && output.oper, "the model has no op of that name");

  const int64_t shape[] = {atoi(argv[6]), atoi(argv[7]), atoi(argv[8])};
  const int64_t count = shape[0] * shape[1] * shape[2];
  TF_Tensor* features =
      TF_AllocateTensor(TF_FLOAT, shape, 3, count * sizeof(float));
  for (int64_t i = 0; i < count; ++i) {
    Require(scanf("%f", (float*)TF_TensorData(features) + i) == 1,
            "too few numbers");
  }

  TF_Tensor* text = NULL;
  TF_SessionRun(session, NULL, &input, &features, 1, &output, &text, 1, NULL, 0,
                NULL, status);
  RequireOk(status);
  Require(TF_TensorType(text) == TF_STRING, "that output is not the text");
  const TF_TString* lines = TF_TensorData(text);
  for (int64_t i = 0; i < TF_TensorElementCount(text); ++i) {
    printf("%.*s\n", (int)TF_StringGetSize(lines + i),
           TF_StringGetDataPointer(lines + i));
  }
  TF_CloseSession(session, status);
  return 0;
}
