// The text search without TensorFlow: what runs under the sanitizers.

#include <thread>

#include "cc/ngram/tables.h"
#include "tests/native/text_fixture.h"
#include "tests/native/threads.h"

namespace tf_ctc::testing {
namespace {

void TestTables() {
  const std::vector<int64_t> tables = ReadArpa(kArpa, 1);
  CHECK(tables == ReadArpa(kArpa, 1000));
  ngram::NgramModel model;
  CHECK(ngram::NgramModel::Open(BytesOf(tables), &model).ok());
  CHECK_NEAR(model.ScoreSentence("a ab"),
             (-0.3 - 0.1 - 0.1 - 0.4) * std::log(10), 1e-6);
  CHECK(model.CommonWords(9).at(2).text == "bab");
  for (size_t size = 0; size + 1 < kArpa.size(); ++size) {
    CHECK(ReadArpa(kArpa.substr(0, size), 50).empty());
  }
  CHECK(ngram::VerifyTables(BytesOf(tables), ngram::TableKind::kLanguageModel)
            .ok());
  for (size_t i = 0; i < tables.size(); ++i) {
    std::vector<int64_t> damaged = tables;
    damaged[i] ^= int64_t{1} << i % 63;
    CHECK(
        !ngram::VerifyTables(BytesOf(damaged), ngram::TableKind::kLanguageModel)
             .ok());
  }
}

// Threads share one scorer's tables, and each steps by a chunk of its own size.
void TestChunksAndThreads() {
  constexpr int kRows = 3, kFrames = 1200;
  const TextFixture fixture;
  const Batch batch = TextFixture::Speech(1, kRows, kFrames);
  const auto decode = [&](int chunk,
                          std::vector<decoder::Transcript>* results) {
    std::vector<Stream> streams(kRows);
    for (int t = 0; t < kFrames; t += chunk) {
      Emissions emissions = batch.Problem();
      emissions.values.data = emissions.values.at(0, t);
      emissions.lengths.assign(kRows, chunk);
      CHECK(fixture.Step(emissions, &streams, Threads(3)).ok());
    }
    CHECK(fixture.Read(streams, results).ok());
  };
  std::vector<decoder::Transcript> whole, by_frame, by_chunk;
  std::thread first(decode, 1, &by_frame), second(decode, 300, &by_chunk);
  decode(kFrames, &whole);
  first.join();
  second.join();
  for (size_t i = 0; i < whole.size(); ++i) {
    CHECK(whole[i].words.size() > 50);
    for (const decoder::Transcript& other : {by_frame[i], by_chunk[i]}) {
      CHECK(other.text == whole[i].text && other.score == whole[i].score);
      CHECK(other.words[40].start == whole[i].words[40].start);
    }
  }
}

void TestCommit() {
  constexpr int kFrames = 1200, kChunk = 30;
  const TextFixture fixture;
  const Batch batch = TextFixture::Speech(3, 1, kFrames);
  std::vector<Stream> whole(1), streams(1);
  std::vector<decoder::Transcript> expected, done;
  CHECK(fixture.Step(batch.Problem(), &whole).ok() &&
        fixture.Read(whole, &expected).ok());
  std::vector<TimedWord> words;
  for (int t = 0; t < kFrames; t += kChunk) {
    Emissions emissions = batch.Problem();
    emissions.values.data = emissions.values.at(0, t);
    emissions.lengths = {kChunk};
    CHECK(fixture.Step(emissions, &streams).ok() &&
          fixture.Commit(false, &streams, &done).ok());
    words.insert(words.end(), done[0].words.begin(), done[0].words.end());
  }
  CHECK(words.size() > expected[0].words.size() / 2 &&
        fixture.Read(streams, &done).ok());
  words.insert(words.end(), done[0].words.begin(), done[0].words.end());
  CHECK(JoinWords(words) == expected[0].text);
}

// A later release ignores the snapshot of the scorer's state, and rebuilds it.
void TestRebuilding() {
  constexpr int kFrames = 600, kChunk = 30;
  const TextFixture fixture;
  const Batch batch = TextFixture::Speech(3, 1, kFrames);
  std::vector<Stream> streams(1);
  std::vector<decoder::Transcript> kept, rebuilt;
  for (int t = 0; t < kFrames; t += kChunk) {
    Emissions emissions = batch.Problem();
    emissions.values.data = emissions.values.at(0, t);
    emissions.lengths = {kChunk};
    CHECK(fixture.Step(emissions, &streams).ok());
    const bool commits = t >= kFrames / 2;
    CHECK(!commits || fixture.Commit(false, &streams, &kept).ok());
    Stream other = streams[0];
    other.beam[sizeof(decoder::StreamHeader) + 8] ^= 0x40;  // The version.
    decoder::SealStream(&other.beam);
    CHECK(fixture.Read(streams, &kept).ok() &&
          fixture.Read({other}, &rebuilt).ok());
    // What committed words did to the score is only estimated, so after a
    // commit another hypothesis may come first.
    CHECK(std::isfinite(rebuilt[0].score));
    if (commits) continue;
    CHECK(rebuilt[0].text == kept[0].text);
    CHECK_NEAR(rebuilt[0].acoustic_score, kept[0].acoustic_score, 1e-9);
    CHECK_NEAR(rebuilt[0].score, kept[0].score, 1e-9);
  }
}

}  // namespace
}  // namespace tf_ctc::testing

int main() {
  tf_ctc::testing::TestTables();
  tf_ctc::testing::TestChunksAndThreads();
  tf_ctc::testing::TestCommit();
  tf_ctc::testing::TestRebuilding();
  std::puts("text passed");
}
