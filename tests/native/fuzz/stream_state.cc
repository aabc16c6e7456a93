// A forged stream's state, past its checksums.

#include "cc/decoder/migrations.h"
#include "tests/native/fuzz/fuzz.h"

namespace tf_ctc::testing {

template <class T>
void Put(const T& value, size_t offset, std::string* bytes) {
  bytes->replace(offset, sizeof value, BytesOf(&value, 1));
}

// A stream of an earlier release that has read one token.
Stream InOldFormat(const TextFixture& fixture, const Stream& today,
                   uint64_t version) {
  decoder::StreamHeader header = {};
  header.format = 0x4d414542435443 | version << 56;
  header.frames = 1;
  const decoder::Path path = {0, decoder::kNoEntry, 0, 1, 1};
  std::string body;
  if (version == 1) {
    header.decoder =
        Mix(Mix(Mix(5, false), fixture.search.model->checksum()), 0);
    header.size = 1;
    body.resize(decoder::kPrefixBytesOfFormat1);
    Put(kImpossible, 8, &body);
    Put(int32_t{1}, 56, &body);
    Put(path, 104, &body);
  } else {
    header.decoder =
        Span<decoder::StreamHeader>(std::string_view(today.beam))[0].decoder;
    const size_t prefix = version == 4 ? 136 : 168;
    body.resize(header.size = prefix + (version == 4 ? 280 : 336));
    Put(kImpossible, prefix, &body);
    Put(decoder::kNoPath, prefix + 24, &body);
    Put(path, prefix + 48, &body);
    Put(std::array<int32_t, 2>{1, 1}, prefix + 80, &body);
  }
  Stream stream = {std::string(BytesOf(&header, 1)) + body, ""};
  decoder::SealStream(&stream.beam);
  std::vector<decoder::Transcript> transcripts;
  CHECK(fixture.Read({stream}, &transcripts).ok() &&
        transcripts[0].text == "a");
  return stream;
}

// Makes both checksums fit whatever the stream now holds.
void Reseal(Stream* stream) {
  constexpr size_t kHeader = sizeof(decoder::StreamHeader);
  if (stream->beam.size() < kHeader + 8) return;
  const auto header =
      Span<decoder::StreamHeader>(std::string_view(stream->beam))[0];
  if (header.version() == decoder::kStreamVersion) {
    decoder::PathLog log;
    log.Reset(
        Span<decoder::PathEntry>(header.LogOf({stream->beam, stream->history}))
            .Copy());
    Put(log.Checksum(), kHeader, &stream->beam);
  }
  decoder::SealStream(&stream->beam);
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
    for (const uint64_t version : {1, 4, 5})
      streams.push_back(InOldFormat(fixture, streams[0], version));
    return streams;
  }();
  FuzzedDataProvider input(data, size);
  Stream stream = valid[input.ConsumeIntegralInRange(0, 4)];
  const int frames = input.ConsumeIntegralInRange(0, 120);
  Edit(&input, &stream.beam);
  Edit(&input, &stream.history);
  Reseal(&stream);
  Decode(fixture, {stream}, frames);
  return 0;
}
