/* Reads a picture of a text line with ONNX Runtime, and decodes its output.
 * docs/c-and-javascript.md has the commands. */

#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <stdlib.h>

#include "tf_ctc.h"

static const OrtApi* ort;

static void fail(const char* message) {
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static void check(OrtStatus* status) {
  if (status) fail(ort->GetErrorMessage(status));
}

/* Reads a binary PGM file as three equal channels, from -1 to 1. */
static float* read_picture(const char* path, int* width, int* height) {
  FILE* file = fopen(path, "rb");
  if (!file || fscanf(file, "P5 %5d %2d 255%*c", width, height) != 2 ||
      *width < 8 || *height != 48)
    fail("the picture must be a PGM file that is 48 pixels high");
  const int size = *width * *height;
  float* pixels = malloc(3 * size * sizeof(float));
  for (int i = 0; i < size; ++i) {
    const int grey = fgetc(file);
    if (grey == EOF) fail("the picture is truncated");
    pixels[i] = pixels[size + i] = pixels[2 * size + i] = grey / 127.5f - 1;
  }
  fclose(file);
  return pixels;
}

int main(int count, char** arguments) {
  if (count != 4)
    fail("usage: read_line RECOGNISER.onnx DECODER.ctc PICTURE.pgm");
  tf_ctc_decoder* decoder = tf_ctc_decoder_open(arguments[2]);
  if (!decoder) fail(tf_ctc_last_error());
  int width, height;
  float* pixels = read_picture(arguments[3], &width, &height);

  OrtEnv* environment;
  OrtSession* session;
  OrtMemoryInfo* memory;
  OrtValue *input, *output = NULL;
  OrtTensorTypeAndShapeInfo* type;
  const char *input_name = "x", *output_name = "fetch_name_0";
  int64_t input_shape[] = {1, 3, height, width}, shape[3];
  float* probabilities;
  ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  check(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "read_line", &environment));
  check(ort->CreateSession(environment, arguments[1], NULL, &session));
  check(
      ort->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory));
  check(ort->CreateTensorWithDataAsOrtValue(
      memory, pixels, 3 * width * height * sizeof(float), input_shape, 4,
      ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &input));
  check(ort->Run(session, NULL, &input_name, (const OrtValue**)&input, 1,
                 &output_name, 1, &output));
  check(ort->GetTensorTypeAndShape(output, &type));
  check(ort->GetDimensions(type, shape, 3));
  check(ort->GetTensorMutableData(output, (void**)&probabilities));

  tf_ctc_result* result =
      tf_ctc_decode(decoder, probabilities, shape[1], shape[2]);
  if (!result) fail(tf_ctc_last_error());
  puts(tf_ctc_result_text(result));
  const tf_ctc_spans words = tf_ctc_result_transcripts(result)->words;
  for (size_t i = 0; i < words.count; ++i) {
    const tf_ctc_span word = words.items[i];
    printf("%4d %4d  %.2f  %s\n", word.start, word.end, word.confidence,
           word.text);
  }

  tf_ctc_result_free(result);
  tf_ctc_decoder_close(decoder);
  ort->ReleaseTensorTypeAndShapeInfo(type);
  ort->ReleaseValue(output);
  ort->ReleaseValue(input);
  ort->ReleaseMemoryInfo(memory);
  ort->ReleaseSession(session);
  ort->ReleaseEnv(environment);
  free(pixels);
  return 0;
}
