/* The loss and gradient of a small batch, from C or C++.
 * docs/serving.md#the-loss-in-c says how to build it. */

#include <ctc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kFrames = 3, kBatch = 2, kClasses = 5 };

static void Require(ctcStatus_t status) {
  if (status == CTC_STATUS_SUCCESS) return;
  fprintf(stderr, "%s\n", ctcGetStatusString(status));
  exit(1);
}

int main(void) {
  const int labels[] = {1, 3, 3}, label_lengths[] = {1, 2},
            input_lengths[] = {1, 3};
  float logits[kFrames][kBatch][kClasses], gradients[kFrames][kBatch][kClasses],
      costs[kBatch];
  for (int t = 0; t < kFrames; ++t) {
    for (int c = 0; c < kClasses; ++c) {
      logits[t][0][c] = 0;
      logits[t][1][c] = (float)c;
    }
  }
  struct ctcOptions options;
  memset(&options, 0, sizeof(options));
  options.loc = CTC_CPU;

  size_t bytes;
  Require(get_workspace_size(label_lengths, input_lengths, kClasses, kBatch,
                             options, &bytes));
  void* workspace = malloc(bytes);
  Require(compute_ctc_loss(&logits[0][0][0], &gradients[0][0][0], labels,
                           label_lengths, input_lengths, kClasses, kBatch,
                           costs, workspace, options));
  free(workspace);
  printf("costs %.4f %.4f, first label's gradient %.4f\n", costs[0], costs[1],
         gradients[0][0][1]);
  return 0;
}
