// A forged stream's state, past its checksum.

#include "tests/native/fuzz/fuzz.h"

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
    std::vector<Stream> released = streams;
    CHECK(fixture.Step(emissions, &streams).ok());
    CHECK(fixture.StepAsReleased(emissions, &released).ok());
    streams.insert(streams.end(), released.begin(), released.end());
    return streams;
  }();
  FuzzedDataProvider input(data, size);
  Stream stream = valid[input.ConsumeIntegralInRange(0, 3)];
  const int frames = input.ConsumeIntegralInRange(0, 120);
  Edit(&input, &stream.beam);
  Edit(&input, &stream.history);
  if (stream.beam.size() >= 16) cpu::SealStream(&stream.beam);
  Decode(fixture, {stream}, frames);
  return 0;
}
