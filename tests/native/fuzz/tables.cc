// Forged tables, past their checksum, and any hotwords.

#include "tests/native/fuzz/fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tf_ctc;
  using namespace tf_ctc::testing;
  FuzzedDataProvider input(data, size);
  const std::string phrases[] = {input.ConsumeRandomLengthString(80),
                                 input.ConsumeRandomLengthString(9)};
  TextFixture fixture;
  std::string model(BytesOf(fixture.tables));
  std::string words(
      BytesOf(input.ConsumeBool()
                  ? decoder::Lexicon::Build({"a", "ba", phrases[1]})
                  : decoder::Lexicon::Build(
                        {{"ab", {1, 2}}, {phrases[1], {1, 2}}, {"a", {1}}},
                        input.ConsumeBool())));
  Edit(&input, &model);
  Edit(&input, &words);
  const auto opened = std::make_shared<decoder::Model>();
  if (!decoder::Model::Open(model, opened.get()).ok()) return 0;
  fixture.search.model = opened;
  fixture.UseUnit(input.PickValueInArray({ngram::ModelUnit::kWord,
                                          ngram::ModelUnit::kCharacter,
                                          ngram::ModelUnit::kToken}));
  const auto lexicon = std::make_shared<decoder::Lexicon>();
  if (decoder::Lexicon::Open(words, lexicon.get()).ok())
    fixture.search.lexicon = lexicon;
  const std::vector<decoder::Hotword> hotwords = {
      {phrases[0], 3},
      {phrases[1], input.ConsumeFloatingPointInRange(-1e6f, 1e6f)}};
  fixture.search.hotwords =
      std::make_shared<decoder::HotwordSet>(hotwords, true);
  Alphabet({phrases[1], "é", "A"}).Fit(phrases[0]);
  opened->CommonWords(20);
  opened->ScoreSentence("a ab bab x a");
  Decode(fixture, {{}}, 20);
  return 0;
}
