// Forged tables, past their checksum, and any hotwords.

#include "tests/native/fuzz/fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tf_ctc;
  using namespace tf_ctc::testing;
  FuzzedDataProvider input(data, size);
  const std::string phrases[] = {input.ConsumeRandomLengthString(80),
                                 input.ConsumeRandomLengthString(9)};
  TextFixture fixture(
      {{phrases[0], 3},
       {phrases[1], input.ConsumeFloatingPointInRange(-1e6f, 1e6f)}});
  fixture.parts.tokens_are_words = input.ConsumeBool();
  std::string model(BytesOf(fixture.tables));
  std::string lexicon(BytesOf(lm::Lexicon::Build({"a", "ba", phrases[1]})));
  Edit(&input, &model);
  Edit(&input, &lexicon);
  if (!lm::NgramModel::Open(model, &*fixture.parts.model).ok()) return 0;
  if (!lm::Lexicon::Open(lexicon, &fixture.parts.lexicon.emplace()).ok()) {
    fixture.parts.lexicon.reset();
  }
  fixture.parts.model->CommonWords(20);
  fixture.parts.model->ScoreSentence("a ab bab x a");
  Decode(fixture, {{}}, 20);
  return 0;
}
