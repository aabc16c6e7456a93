#include "cc/capi/entry_points.h"

#include "cc/cpu/shared_threads.h"
#include "cc/cuda/runtime.h"
#include "cc/simd/kernels.h"

namespace tf_ctc::capi {
namespace {

thread_local Status last_failure;

template <class T>
const T* FirstOf(const std::vector<T>* items, const char* name) {
  const tf_ctc_status status = Try([&] {
    CTC_RETURN_IF_ERROR(NotNull(items));
    return items->empty() ? InvalidArgument("this result has no ", name)
                          : Status();
  });
  return status == TF_CTC_OK ? items->data() : nullptr;
}

}  // namespace

tf_ctc_status Report(Status status) {
  if (status.ok()) return TF_CTC_OK;
  last_failure = std::move(status);
  return tf_ctc_last_status();
}

Status ReadFrames(const tf_ctc_frames& given, FramesView* frames) {
  if (given.dtype < TF_CTC_FLOAT16 || given.dtype > TF_CTC_FLOAT64)
    return InvalidArgument("unknown dtype ", given.dtype);
  if (given.frames < 0)
    return InvalidArgument("there cannot be ", given.frames, " frames");
  *frames = {{DType(given.dtype), 1, given.frames, given.classes, false},
             given.values};
  return given.frames > 0 ? NotNull(given.values) : Status();
}

cpu::ThreadPool PoolFor(const tf_ctc_control* control) {
  cpu::ThreadPool pool = cpu::SharedThreads(control ? control->threads : 0);
  if (control) pool.stop = &control->stop;
  return pool;
}

CTC_EXPORT const char* tf_ctc_version() { return TF_CTC_VERSION; }

CTC_EXPORT const char* tf_ctc_last_error() {
  return last_failure.message.c_str();
}
CTC_EXPORT tf_ctc_status tf_ctc_last_status() {
  return tf_ctc_status(last_failure.code);
}

CTC_EXPORT const tf_ctc_transcript* tf_ctc_result_transcripts(
    const tf_ctc_result* result) {
  return FirstOf(result ? &result->transcripts : nullptr, "transcript");
}
CTC_EXPORT const char* tf_ctc_result_text(const tf_ctc_result* result) {
  const tf_ctc_transcript* const best = tf_ctc_result_transcripts(result);
  return best ? best->text : nullptr;
}
CTC_EXPORT size_t tf_ctc_result_count(const tf_ctc_result* result) {
  return result ? result->transcripts.size() + result->alignments.size() +
                      result->hits.size()
                : 0;
}
CTC_EXPORT const tf_ctc_alignment* tf_ctc_result_alignments(
    const tf_ctc_result* result) {
  return FirstOf(result ? &result->alignments : nullptr, "alignment");
}
CTC_EXPORT const tf_ctc_spans* tf_ctc_result_aligned_tokens(
    const tf_ctc_result* result) {
  return FirstOf(result ? &result->aligned_tokens : nullptr, "alignment");
}
CTC_EXPORT const tf_ctc_spans* tf_ctc_result_hits(const tf_ctc_result* result) {
  return FirstOf(result ? &result->hits : nullptr, "list of hits");
}
CTC_EXPORT void tf_ctc_result_free(tf_ctc_result* result) { delete result; }

CTC_EXPORT void TfCtcPrivateFree(Object* object) { delete object; }

CTC_EXPORT Bytes TfCtcPrivateRead(const Buffer* buffer) {
  return {buffer->value.data(), buffer->value.size()};
}

// The SIMD targets that this CPU runs, fastest first, and then null.
CTC_EXPORT const char* TfCtcPrivateSimdTarget(size_t index) {
  const auto& supported = cpu::SupportedKernels();
  return index < supported.size() ? supported[index]->name : nullptr;
}

// Lets tests and benchmarks choose the instruction set.
CTC_EXPORT bool TfCtcPrivateUseSimdTarget(const char* name) {
  return cpu::UseKernels(name);
}

// These say which CUDA kernels the library holds.
#if defined(CTC_WITH_CUDA) && !defined(CTC_CUDA_EMULATED)
CTC_EXPORT const char* TfCtcPrivateCudaVersion() {
  return cuda::BuiltVersion();
}
CTC_EXPORT const char* TfCtcPrivateCudaArchitectures() {
  return cuda::BuiltArchitectures();
}
CTC_EXPORT int TfCtcPrivateCudaDriverVersion() { return cuda::DriverVersion(); }
#endif

}  // namespace tf_ctc::capi
