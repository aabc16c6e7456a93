// A small text search, for the tests and the fuzz targets.
#ifndef TESTS_NATIVE_TEXT_FIXTURE_H_
#define TESTS_NATIVE_TEXT_FIXTURE_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cc/decoder/jobs.h"
#include "cc/ngram/arpa_reader.h"
#include "tests/native/batch.h"

namespace tf_ctc::testing {

inline constexpr std::string_view kArpa = R"(\data\
ngram 1=6
ngram 2=3
ngram 3=1

\1-grams:
-2 <unk>
-99 <s> -0.5
-1 </s>
-0.7 a -0.2
-0.9 ab -0.3
-1.2e0 bab

\2-grams:
-0.3 <s> a -0.1
-0.2 a ab -0.1
-0.4 ab </s>

\3-grams:
-0.1 <s> a ab

\end\
)";

// Feeds the bytes in pieces, and gives the tables. They are empty on an error.
inline std::vector<int64_t> Build(ngram::ModelSource&& source,
                                  std::string_view bytes, size_t piece) {
  for (size_t at = 0; at < bytes.size(); at += piece) {
    if (!source.Feed(bytes.substr(at, piece)).ok()) return {};
  }
  uint64_t size;
  if (!source.Finish(&size).ok()) return {};
  std::vector<int64_t> tables(size / 8, -1);
  source.Write(tables.data());
  return tables;
}

inline std::vector<int64_t> ReadArpa(std::string_view text, size_t piece) {
  return Build(ngram::ArpaReader(), text, piece);
}

struct Stream {
  std::string beam, history;
};

struct TextFixture {
  TextFixture() {
    CHECK(OpenTables(BytesOf(tables), &search.model).ok());
    UseUnit(ngram::ModelUnit::kWord);
    search.weights = {0.5, 1, 2};
    search.options = {4, 2, Normalize::kSoftmax, 5, 10};
    CHECK(search.SetHotwords({{"a ba", 2}, {"bb", -1}}).ok());
  }

  void UseUnit(ngram::ModelUnit unit) {
    const Spellings spellings = {"", "a", "b", " ", " ba"};
    search.classes = std::make_shared<decoder::Classes>(spellings, spellings,
                                                        unit, spellings);
  }

  // Rows of full length, with the blank first.
  static Batch Speech(unsigned seed, int rows, int frames) {
    Batch batch(seed, DType::kFloat32, 1, rows * frames, 0, 5);
    batch.layout = {DType::kFloat32, rows, frames, 5, false};
    batch.lengths.assign(rows, frames);
    batch.label_lengths.assign(rows, 0);
    batch.options.blank_index = 0;
    return batch;
  }

  Status Run(decoder::Action action, const Emissions* emissions,
             std::vector<Stream>* streams,
             std::vector<decoder::Transcript>* transcripts,
             const cpu::ThreadPool& pool = {}) const {
    std::vector<decoder::Job> jobs;
    for (size_t row = 0; row < streams->size(); ++row) {
      jobs.push_back({&search,
                      action,
                      {},
                      {(*streams)[row].beam, (*streams)[row].history}});
      if (!emissions) continue;
      jobs[row].frames = {
          {DType::kFloat32, 1, emissions->lengths[row], 5, false},
          emissions->values.at(row, 0)};
    }
    CTC_RETURN_IF_ERROR(RunJobs(pool, &jobs));
    transcripts->clear();
    for (size_t row = 0; row < jobs.size(); ++row) {
      for (const decoder::Transcript& found : jobs[row].transcripts)
        transcripts->push_back(found);
      Stream& stream = (*streams)[row];
      if (!jobs[row].update.beam.empty())
        jobs[row].update.ApplyTo(&stream.beam, &stream.history);
    }
    return {};
  }

  Status Step(const Emissions& emissions, std::vector<Stream>* streams,
              const cpu::ThreadPool& pool = {}) const {
    std::vector<decoder::Transcript> none;
    return Run(decoder::Action::kStep, &emissions, streams, &none, pool);
  }

  Status Read(std::vector<Stream> streams,
              std::vector<decoder::Transcript>* transcripts) const {
    return Run(decoder::Action::kReadFinal, nullptr, &streams, transcripts);
  }

  Status Commit(bool force, std::vector<Stream>* streams,
                std::vector<decoder::Transcript>* done) const {
    return Run(
        force ? decoder::Action::kCommitBest : decoder::Action::kCommitAgreed,
        nullptr, streams, done);
  }

  const std::vector<int64_t> tables = ReadArpa(kArpa, 1000);
  decoder::Decoder search;
};

}  // namespace tf_ctc::testing

#endif  // TESTS_NATIVE_TEXT_FIXTURE_H_
