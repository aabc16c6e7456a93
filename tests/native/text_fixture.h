// A small text search, for the tests and the fuzz targets.
#ifndef TESTS_NATIVE_TEXT_FIXTURE_H_
#define TESTS_NATIVE_TEXT_FIXTURE_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cc/decoder/v1/text_search.h"
#include "cc/decoder/batch.h"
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
inline std::vector<int64_t> Build(lm::ModelSource&& source,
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
  return Build(lm::ArpaReader(), text, piece);
}

struct Stream {
  std::string beam, history;
};

struct TextFixture {
  explicit TextFixture(const std::vector<lm::Hotword>& phrases = {{"a ba", 2},
                                                                  {"bb", -1}})
      : hotwords(phrases, true) {
    CHECK(UseModel(BytesOf(tables)));
    batch.guides.tokens = &tokens;
    batch.guides.unit_words = &spellings;
    batch.guides.weights = {0.5, 1, 2};
    batch.hotwords = {&hotwords};
    batch.options = {4, 2, Normalize::kSoftmax, 5, 10};
  }

  bool UseModel(std::string_view bytes) {
    if (!lm::NgramModel::Open(bytes, &model).ok()) return false;
    batch.guides.model = &model;
    batch.guides.word_model = &word_model.emplace(model);
    batch.guides.unit = lm::ModelUnit::kWord;
    return true;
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

  static std::vector<cpu::StreamView> Views(
      const std::vector<Stream>& streams) {
    std::vector<cpu::StreamView> views;
    for (const Stream& stream : streams)
      views.push_back({stream.beam, stream.history});
    return views;
  }

  cpu::text::Batch BatchOf(const std::vector<Stream>& streams,
                           const cpu::ThreadPool& pool = {}) const {
    cpu::text::Batch filled = batch;
    filled.streams = Views(streams);
    filled.pool = pool;
    return filled;
  }

  static void Apply(const std::vector<cpu::StreamUpdate>& updates,
                    std::vector<Stream>* streams) {
    for (size_t row = 0; row < updates.size(); ++row) {
      const cpu::StreamUpdate& update = updates[row];
      (*streams)[row] = {
          update.beam,
          std::string(update.inherited).append(BytesOf(update.added))};
    }
  }

  Status Step(const Emissions& emissions, std::vector<Stream>* streams,
              const cpu::ThreadPool& pool = {}) const {
    std::vector<FramesView> rows;
    for (const int32_t length : emissions.lengths) {
      rows.push_back({{DType::kFloat32, 1, length, 5, false},
                      emissions.values.at(rows.size(), 0)});
    }
    std::vector<cpu::StreamUpdate> updates;
    CTC_RETURN_IF_ERROR(
        cpu::text::Advance(BatchOf(*streams, pool), rows, &updates));
    Apply(updates, streams);
    return {};
  }

  Status Read(const std::vector<Stream>& streams,
              std::vector<cpu::Transcript>* transcripts) const {
    return cpu::text::Read(BatchOf(streams), true, transcripts);
  }

  Status Commit(bool force, std::vector<Stream>* streams,
                std::vector<cpu::Transcript>* done) const {
    std::vector<cpu::StreamUpdate> updates;
    CTC_RETURN_IF_ERROR(cpu::text::Commit(BatchOf(*streams),
                                          std::vector(streams->size(), force),
                                          done, &updates));
    Apply(updates, streams);
    return {};
  }

  // Takes the streams through the search of release 0.1.0, and reads them.
  Status StepAsReleased(const Emissions& emissions,
                        std::vector<Stream>* streams) const {
    const cpu::v1::Hotwords none({}, true);
    const cpu::v1::TextScorer scorer(
        {spellings, model, spellings, false, {}, &none, batch.guides.weights});
    std::vector<cpu::StreamUpdate> updates;
    CTC_RETURN_IF_ERROR(cpu::v1::AdvanceStreams(
        emissions, batch.options, scorer, Views(*streams), {}, &updates));
    Apply(updates, streams);
    std::vector<cpu::Transcript> transcripts;
    return cpu::v1::ReadStreams(batch.options, scorer, 0, Views(*streams), true,
                                &transcripts);
  }

  const Spellings spellings = {"", "a", "b", " ", " ba"};
  const lm::TokenTexts tokens{spellings};
  const std::vector<int64_t> tables = ReadArpa(kArpa, 1000);
  const lm::HotwordSet hotwords;
  lm::NgramModel model;
  std::optional<lm::WordModel> word_model;
  cpu::text::Batch batch;
};

}  // namespace tf_ctc::testing

#endif  // TESTS_NATIVE_TEXT_FIXTURE_H_
