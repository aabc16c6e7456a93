// A KenLM binary, however it is cut, is refused or gives working tables.

#include "cc/ngram/kenlm_reader.h"
#include "tests/native/fuzz/fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tf_ctc;
  using namespace tf_ctc::testing;
  const std::vector<int64_t> tables =
      Build(ngram::KenlmReader(), BytesOf(data, size), 1 + size % 997);
  if (tables.empty()) return 0;
  TextFixture fixture;
  CHECK(OpenTables(BytesOf(tables), &fixture.search.model).ok());
  CHECK(std::isfinite(
      fixture.search.model->ScoreSentence("the cat sat on a mat")));
  return 0;
}
