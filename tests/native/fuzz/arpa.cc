// ARPA text, however it is cut, is refused or gives the same working tables.

#include "cc/ngram/tables.h"
#include "tests/native/fuzz/fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tf_ctc;
  using namespace tf_ctc::testing;
  const std::string_view text = BytesOf(data, size);
  const std::vector<int64_t> tables = ReadArpa(text, size + 1);
  CHECK(tables == ReadArpa(text, 1 + size % 13));
  if (tables.empty()) return 0;
  CHECK(ngram::VerifyTables(BytesOf(tables), ngram::TableKind::kLanguageModel)
            .ok());
  TextFixture fixture;
  CHECK(OpenTables(BytesOf(tables), &fixture.search.model).ok());
  const ngram::NgramModel& model = *fixture.search.model;
  CHECK(std::isfinite(model.ScoreSentence(text)));
  for (const ngram::ScoredWord& word : model.CommonWords(20)) {
    CHECK(model.Find(word.text) != ngram::kUnknownWord);
  }
  Decode(fixture, {{}}, 8);
  return 0;
}
