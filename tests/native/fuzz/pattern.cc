// Any bytes as a pattern, and a search under those that compile.

#include "tests/native/fuzz/fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tf_ctc::testing;
  FuzzedDataProvider input(data, size);
  const int frames = input.ConsumeIntegralInRange(0, 40);
  // Arbitrary bytes alone would seldom spell anything that the tokens can.
  std::string source;
  while (input.remaining_bytes() > 0 && source.size() < 200) {
    source += input.ConsumeBool()
                  ? input.ConsumeRandomLengthString(4)
                  : input.PickValueInArray({"a", "b", " ", ".", "(", ")", "|",
                                            "*", "+", "?", "{2,5}", "[^a]",
                                            "\\b", "(?i)", "$"});
  }
  TextFixture fixture;
  if (fixture.search.SetPattern(source).ok()) Decode(fixture, {{}}, frames);
  return 0;
}
