// A forged stream's state, past its checksum.

#include "cc/decoder/migrations.h"
#include "tests/native/fuzz/fuzz.h"

namespace tf_ctc::testing {

// A stream of release 0.1.0 that has read one token.
Stream InFormat1(const TextFixture& fixture) {
  decoder::StreamHeader header = {};
  header.format = 0x014d414542435443;
  header.decoder = Mix(Mix(Mix(5, false), fixture.search.model->checksum()), 0);
  header.size = header.frames = 1;
  decoder::PrefixOfFormat1 prefix = {};
  prefix.blank = kImpossible;
  prefix.last = 1;
  prefix.to_label = {0, decoder::kNoEntry, 0, 1, 1};
  Stream stream = {std::string(BytesOf(&header, 1)).append(BytesOf(&prefix, 1)),
                   ""};
  decoder::SealStream(&stream.beam);
  std::vector<decoder::Transcript> transcripts;
  CHECK(fixture.Read({stream}, &transcripts).ok() &&
        transcripts[0].text == "a");
  return stream;
}

// The same stream as release 0.2.0 stored it, with one prefix.
Stream InFormat4(const TextFixture& fixture, Stream stream) {
  decoder::StreamHeader header =
      Span<decoder::StreamHeader>(std::string_view(stream.beam))[0];
  // The pattern's fingerprint, a sum and the committed reading come first.
  decoder::Prefix prefix = Span<decoder::Prefix>(
      std::string_view(stream.beam)
          .substr(sizeof header + 16 + sizeof(decoder::Reading)))[0];
  prefix.node = 1;
  const std::string reading(sizeof(decoder::ReadingOfFormat4), 0), head(56, 0);
  const std::string body =
      reading +
      std::string(
          BytesOf(&prefix, 1).substr(0, decoder::kPrefixBytesOfFormat4)) +
      head + reading;
  std::string history;
  for (size_t at = 0; at < stream.history.size();
       at += sizeof(decoder::PathEntry))
    history +=
        stream.history.substr(at, offsetof(decoder::PathEntry, evidence));
  stream.history = history;
  header.format = 0x044d414542435443;
  header.size = body.size();
  stream.beam = std::string(BytesOf(&header, 1)) + body;
  decoder::SealStream(&stream.beam);
  std::vector<decoder::Transcript> transcripts;
  CHECK(fixture.Read({stream}, &transcripts).ok() &&
        !transcripts[0].text.empty());
  return stream;
}

}  // namespace tf_ctc::testing

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tf_ctc;
  using namespace tf_ctc::testing;
  static const TextFixture fixture;
  // The longer one is about to compact its history.
  static const std::vector<Stream> valid = [] {
    std::vector<Stream> streams(2);
    const Batch batch = TextFixture::Speech(2, 2, 170);
    Emissions emissions = batch.Problem();
    emissions.lengths[0] = 6;
    CHECK(fixture.Step(emissions, &streams).ok());
    streams.push_back(InFormat1(fixture));
    streams.push_back(InFormat4(fixture, streams[1]));
    return streams;
  }();
  FuzzedDataProvider input(data, size);
  Stream stream = valid[input.ConsumeIntegralInRange(0, 3)];
  const int frames = input.ConsumeIntegralInRange(0, 120);
  Edit(&input, &stream.beam);
  Edit(&input, &stream.history);
  if (stream.beam.size() >= 16) decoder::SealStream(&stream.beam);
  Decode(fixture, {stream}, frames);
  return 0;
}
