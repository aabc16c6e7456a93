// Lets Python read, estimate and write language models. None of this is an op,
// because Python unpacks the files and shows the progress.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cc/core/hooks.h"
#include "cc/ngram/arpa_reader.h"
#include "cc/ngram/arpa_writer.h"
#include "cc/ngram/estimator.h"
#include "cc/ngram/kenlm_reader.h"

namespace lm = tf_ctc::lm;
using tf_ctc::Status;

// One piece of work. Each call on it returns a Status code, and leaves the
// error's message or its own output in `text`.
struct TfCtcPrivateJob {
  template <class Call>
  int Try(Call call) {
    const Status status = tf_ctc::CatchOutOfMemory(call);
    if (!status.ok()) text = status.message;
    return static_cast<int>(status.code);
  }

  template <class Source, class... Arguments>
  int Start(Arguments... arguments) {
    return Try([&] {
      source = std::make_unique<Source>(arguments...);
      return Status();
    });
  }

  std::unique_ptr<lm::ModelSource> source;
  std::optional<lm::ArpaWriter> writer;
  std::string text;
};
using Job = TfCtcPrivateJob;

CTC_HOOK Job* TfCtcPrivateJobNew() { return new Job; }
CTC_HOOK void TfCtcPrivateJobDelete(Job* job) { delete job; }

CTC_HOOK const char* TfCtcPrivateJobText(const Job* job, size_t* size) {
  *size = job->text.size();
  return job->text.data();
}

CTC_HOOK int TfCtcPrivateReadArpa(Job* job) {
  return job->Start<lm::ArpaReader>();
}
CTC_HOOK int TfCtcPrivateReadKenlm(Job* job) {
  return job->Start<lm::KenlmReader>();
}

CTC_HOOK int TfCtcPrivateEstimate(Job* job, const uint64_t* prune,
                                  size_t prune_bytes, lm::ModelUnit unit,
                                  const char* vocabulary, size_t size) {
  return job->Start<lm::Estimator>(
      std::vector(prune, prune + prune_bytes / sizeof *prune), unit,
      std::string_view(vocabulary, size));
}

CTC_HOOK int TfCtcPrivateFeed(Job* job, const char* bytes, size_t size) {
  return job->Try([&] { return job->source->Feed({bytes, size}); });
}

CTC_HOOK int TfCtcPrivateFinish(Job* job, uint64_t* table_bytes) {
  return job->Try([&] { return job->source->Finish(table_bytes); });
}

CTC_HOOK int TfCtcPrivateWriteTables(Job* job, void* memory, size_t) {
  return job->Try([&] {
    job->source->Write(memory);
    return Status();
  });
}

CTC_HOOK int TfCtcPrivateVerify(Job* job, const char* tables, size_t size) {
  return job->Try([&] {
    CTC_RETURN_IF_ERROR(
        lm::VerifyTables({tables, size}, lm::TableKind::kLanguageModel));
    lm::NgramModel model;
    return lm::NgramModel::Open({tables, size}, &model);
  });
}

// The text is the vocabulary that was stored with the model.
CTC_HOOK int TfCtcPrivateGetOrigin(Job* job, const char* tables, size_t size,
                                   lm::ModelUnit* unit) {
  return job->Try([&] {
    lm::NgramModel model;
    CTC_RETURN_IF_ERROR(lm::NgramModel::Open({tables, size}, &model));
    *unit = model.origin().unit;
    job->text = model.vocabulary();
    return Status();
  });
}

// The text is the next piece of the ARPA file, or empty at its end.
CTC_HOOK int TfCtcPrivateWriteArpa(Job* job, const char* tables, size_t size) {
  return job->Try([&] {
    if (!job->writer) {
      lm::NgramModel model;
      CTC_RETURN_IF_ERROR(lm::NgramModel::Open({tables, size}, &model));
      job->writer.emplace(model);
    }
    return job->writer->Next(&job->text);
  });
}
