// Private entry points, which the Python package calls through ctypes.

#include <cstddef>

#include "cc/cpu/simd/kernels.h"
#include "cc/cuda/runtime.h"
#include "cc/lm/arpa_reader.h"

#define CTC_HOOK extern "C" __attribute__((visibility("default")))

// The SIMD targets that this CPU runs, fastest first, and then null.
CTC_HOOK const char* TfCtcPrivateSimdTarget(size_t index) {
  const auto& supported = tf_ctc::cpu::SupportedKernels();
  return index < supported.size() ? supported[index]->name : nullptr;
}

CTC_HOOK bool TfCtcPrivateUseSimdTarget(const char* name) {
  return tf_ctc::cpu::UseKernels(name);
}

// Reading an ARPA file is no op, since Python unpacks it and shows progress.
struct TfCtcPrivateArpa {
  // Returns a Status code.
  template <class Call>
  int Try(Call call) {
    status = tf_ctc::CatchOutOfMemory(call);
    return static_cast<int>(status.code);
  }

  tf_ctc::lm::ArpaReader reader;
  tf_ctc::Status status;
};

CTC_HOOK TfCtcPrivateArpa* TfCtcPrivateArpaNew() {
  return new TfCtcPrivateArpa;
}
CTC_HOOK void TfCtcPrivateArpaDelete(TfCtcPrivateArpa* arpa) { delete arpa; }

CTC_HOOK int TfCtcPrivateArpaFeed(TfCtcPrivateArpa* arpa, const char* text,
                                  size_t size) {
  return arpa->Try([&] { return arpa->reader.Feed({text, size}); });
}
CTC_HOOK int TfCtcPrivateArpaFinish(TfCtcPrivateArpa* arpa, uint64_t* bytes) {
  return arpa->Try([&] { return arpa->reader.Finish(bytes); });
}
CTC_HOOK int TfCtcPrivateArpaWrite(TfCtcPrivateArpa* arpa, void* memory) {
  return arpa->Try([&] { return arpa->reader.Write(memory); });
}

CTC_HOOK const char* TfCtcPrivateArpaError(const TfCtcPrivateArpa* arpa) {
  return arpa->status.message.c_str();
}

// The model's WordsHash, or 0 if the tables hold no model.
CTC_HOOK int64_t TfCtcPrivateWordsHash(const char* tables, size_t bytes) {
  tf_ctc::lm::NgramModel model;
  if (!tf_ctc::lm::NgramModel::Open({tables, bytes}, &model).ok()) return 0;
  return model.WordsHash();
}

#ifdef CTC_WITH_CUDA
CTC_HOOK const char* TfCtcPrivateCudaVersion() {
  return tf_ctc::cuda::BuiltVersion();
}
CTC_HOOK const char* TfCtcPrivateCudaArchitectures() {
  return tf_ctc::cuda::BuiltArchitectures();
}
#endif
