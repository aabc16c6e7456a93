/* The CTC loss for C and C++, compatible with warp-ctc's API version 2.
 *
 * Link with -lwarpctc. It needs neither TensorFlow nor, for CTC_CPU, a GPU. */
#ifndef TF_CTC_OPS_CTC_H_
#define TF_CTC_OPS_CTC_H_

#include <stddef.h>

#define CTC_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct CUstream_st* CUstream;
typedef struct CUstream_st* GPUstream;

typedef enum {
  CTC_STATUS_SUCCESS = 0,
  CTC_STATUS_MEMOPS_FAILED = 1,    /* Out of memory. */
  CTC_STATUS_INVALID_VALUE = 2,    /* A bad pointer, size, length or label. */
  CTC_STATUS_EXECUTION_FAILED = 3, /* CUDA failed, or was not built in. */
  CTC_STATUS_UNKNOWN_ERROR = 4
} ctcStatus_t;

typedef enum { CTC_CPU = 0, CTC_GPU = 1 } ctcComputeLocation;

/* Zero it before setting fields. */
struct ctcOptions {
  ctcComputeLocation loc;
  union {
    unsigned int num_threads; /* For CTC_CPU; 0 uses every core. */
    CUstream stream;          /* For CTC_GPU. */
  };
  int blank_label;
};
typedef struct ctcOptions ctcOptions;

/* Returns 2. */
CTC_API int get_warpctc_version(void);

CTC_API const char* ctcGetStatusString(ctcStatus_t status);

/* The workspace that compute_ctc_loss needs for the same arguments. */
CTC_API ctcStatus_t get_workspace_size(const int* label_lengths,
                                       const int* input_lengths,
                                       int alphabet_size, int minibatch,
                                       ctcOptions options, size_t* size_bytes);

/* Computes each row's loss, and the gradient of their sum.
 *
 * activations:   [T, minibatch, alphabet_size] logits; T is the longest input.
 * gradients:     the same shape, or NULL. All T frames of every row are
 *                written, with 0 for padding. If the caller's buffer has more
 *                frames than the longest input, those stay as they were.
 * flat_labels:   the rows' labels end to end, without blanks.
 * costs:         [minibatch]. A row with too few frames for its labels costs 0.
 *                A row that needs a class of probability 0 costs infinity. The
 *                gradient of both is 0.
 *
 * The activations, gradients and workspace are on the compute device; labels
 * and lengths are on the host; costs may be on either. A GPU call waits for its
 * stream. The cause of an execution failure is printed to stderr. */
CTC_API ctcStatus_t compute_ctc_loss(
    const float* activations, float* gradients, const int* flat_labels,
    const int* label_lengths, const int* input_lengths, int alphabet_size,
    int minibatch, float* costs, void* workspace, ctcOptions options);

CTC_API ctcStatus_t get_workspace_size_double(const int* label_lengths,
                                              const int* input_lengths,
                                              int alphabet_size, int minibatch,
                                              ctcOptions options,
                                              size_t* size_bytes);

CTC_API ctcStatus_t compute_ctc_loss_double(
    const double* activations, double* gradients, const int* flat_labels,
    const int* label_lengths, const int* input_lengths, int alphabet_size,
    int minibatch, double* costs, void* workspace, ctcOptions options);

#ifdef __cplusplus
}
#endif

#endif /* TF_CTC_OPS_CTC_H_ */
