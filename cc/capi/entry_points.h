// What the library's entry points share. Those named TfCtcPrivate are only for
// the Python package, and keep to the conventions of tf_ctc.h.
#ifndef CC_CAPI_ENTRY_POINTS_H_
#define CC_CAPI_ENTRY_POINTS_H_

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cc/capi/tf_ctc.h"
#include "cc/core/status.h"
#include "cc/core/views.h"
#include "cc/cpu/parallel.h"
#include "cc/decoder/decoder.h"

#define CTC_EXPORT extern "C" __attribute__((visibility("default")))

namespace tf_ctc::capi {

// Every object that crosses the interface starts with this, so that
// TfCtcPrivateFree can free any.
struct Object {
  virtual ~Object() = default;
};

template <class T>
struct Boxed : Object {
  Boxed() {}

  T value;
};

// Bytes that Python lends for a call.
struct Bytes {
  operator std::string_view() const { return {data, size}; }

  const char* data;
  size_t size;
};

// Bytes that Python reads with TfCtcPrivateRead.
using Buffer = Boxed<std::string>;

// Keeps a failure for tf_ctc_last_error.
tf_ctc_status Report(Status status);

// Runs `work`, which returns a Status, and lets no exception out.
template <class Work>
tf_ctc_status Try(Work work) try {
  return Report(CatchOutOfMemory(work));
} catch (const cpu::Stopped&) {
  return Report({Status::Code::kCancelled, "stopped"});
} catch (const std::exception& error) {
  return Report({Status::Code::kInternal, error.what()});
} catch (...) {
  return Report({Status::Code::kInternal, "an unknown exception"});
}

// Returns a new object that `fill(object)` has filled in, or null.
template <class T, class Fill>
T* New(Fill fill) {
  std::unique_ptr<T> object;
  const auto work = [&] {
    return fill((object = std::make_unique<T>()).get());
  };
  return Try(work) == TF_CTC_OK ? object.release() : nullptr;
}

// Returns what `make()` gives.
template <class Make>
Buffer* NewBuffer(Make make) {
  return New<Buffer>([&](Buffer* buffer) {
    buffer->value = make();
    return Status();
  });
}

template <class... Pointers>
Status NotNull(Pointers... pointers) {
  return (pointers && ...) ? Status() : InvalidArgument("an argument is NULL");
}

Status ReadFrames(const tf_ctc_frames& given, FramesView* frames);
cpu::ThreadPool PoolFor(const tf_ctc_control* control);

}  // namespace tf_ctc::capi

struct tf_ctc_decoder : tf_ctc::capi::Boxed<tf_ctc::decoder::Decoder> {};

// The arrays of tf_ctc.h, and all that they point to.
struct tf_ctc_result : tf_ctc::capi::Object {
  const char* Keep(std::string_view text) {
    return texts.emplace_back(text).c_str();
  }
  tf_ctc_spans Keep(std::vector<tf_ctc_span> list) {
    spans.push_back(std::move(list));
    return {spans.back().data(), spans.back().size()};
  }

  std::vector<tf_ctc_transcript> transcripts;
  std::vector<tf_ctc_alignment> alignments;
  std::vector<tf_ctc_spans> aligned_tokens, hits;
  std::string word_features;  // Those of each row's best text, to calibrate on.
  std::deque<std::string> texts;
  std::vector<std::vector<tf_ctc_span>> spans;
  std::vector<std::shared_ptr<const void>> owners;
};

#endif  // CC_CAPI_ENTRY_POINTS_H_
