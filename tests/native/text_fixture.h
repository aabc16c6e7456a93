// A small text search, for the tests and the fuzz targets.
#ifndef TESTS_NATIVE_TEXT_FIXTURE_H_
#define TESTS_NATIVE_TEXT_FIXTURE_H_

#include <string>
#include <string_view>
#include <vector>

#include "cc/cpu/search/text_search.h"
#include "cc/lm/arpa_reader.h"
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

// Empty if the text is refused.
inline std::vector<int64_t> ReadArpa(std::string_view text, size_t piece) {
  lm::ArpaReader reader;
  for (size_t at = 0; at < text.size(); at += piece) {
    if (!reader.Feed(text.substr(at, piece)).ok()) return {};
  }
  uint64_t bytes;
  if (!reader.Finish(&bytes).ok()) return {};
  std::vector<int64_t> tables(bytes / 8, -1);
  if (!reader.Write(tables.data()).ok()) return {};
  return tables;
}

struct Stream {
  std::string beam, history;
};

struct TextFixture {
  explicit TextFixture(const std::vector<lm::Hotword>& phrases = {{"a ba", 2},
                                                                  {"bb", -1}})
      : hotwords(phrases, true) {
    parts.spellings = parts.model_spellings = {"", "a", "b", " ", " ba"};
    CHECK(lm::NgramModel::Open(BytesOf(tables), &parts.model.emplace()).ok());
    parts.hotwords = &hotwords;
    parts.weights = {0.5, 1, 2};
    options = {4, 2, Normalize::kSoftmax, 5, 10};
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

  Status Step(const Emissions& emissions, std::vector<Stream>* streams,
              const cpu::ThreadPool& pool = {}) const {
    std::vector<cpu::StreamUpdate> updates;
    CTC_RETURN_IF_ERROR(cpu::AdvanceStreams(emissions, options,
                                            lm::TextScorer(parts),
                                            Views(*streams), pool, &updates));
    for (size_t row = 0; row < updates.size(); ++row) {
      const cpu::StreamUpdate& update = updates[row];
      (*streams)[row] = {
          update.beam,
          std::string(update.inherited).append(BytesOf(update.added))};
    }
    return {};
  }

  Status Read(const std::vector<Stream>& streams,
              std::vector<cpu::Transcript>* transcripts) const {
    return cpu::ReadStreams(options, lm::TextScorer(parts), 0, Views(streams),
                            true, transcripts);
  }

  const std::vector<int64_t> tables = ReadArpa(kArpa, 1000);
  const lm::Hotwords hotwords;
  lm::ScorerParts parts;
  BeamOptions options;
};

}  // namespace tf_ctc::testing

#endif  // TESTS_NATIVE_TEXT_FIXTURE_H_
