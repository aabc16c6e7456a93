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
  std::string model(BytesOf(fixture.tables));
  std::string words(
      BytesOf(input.ConsumeBool()
                  ? lm::Lexicon::Build({"a", "ba", phrases[1]})
                  : lm::Lexicon::Build(
                        {{"ab", {1, 2}}, {phrases[1], {1, 2}}, {"a", {1}}},
                        input.ConsumeBool())));
  Edit(&input, &model);
  Edit(&input, &words);
  if (!fixture.UseModel(model)) return 0;
  fixture.batch.guides.unit = input.PickValueInArray(
      {lm::ModelUnit::kWord, lm::ModelUnit::kCharacter, lm::ModelUnit::kToken});
  lm::Lexicon lexicon;
  if (lm::Lexicon::Open(words, &lexicon).ok())
    fixture.batch.guides.lexicon = &lexicon;
  fixture.model.CommonWords(20);
  fixture.model.ScoreSentence("a ab bab x a");
  Decode(fixture, {{}}, 20);
  return 0;
}
