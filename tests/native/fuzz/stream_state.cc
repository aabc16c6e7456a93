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
    return streams;
  }();
  FuzzedDataProvider input(data, size);
  Stream stream = valid[input.ConsumeIntegralInRange(0, 2)];
  const int frames = input.ConsumeIntegralInRange(0, 120);
  Edit(&input, &stream.beam);
  Edit(&input, &stream.history);
  if (stream.beam.size() >= 16) decoder::SealStream(&stream.beam);
  Decode(fixture, {stream}, frames);
  return 0;
}
