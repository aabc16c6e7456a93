// A decoder's file that is forged with a right checksum, and then maybe
// damaged.

#include "cc/capi/tf_ctc.h"
#include "cc/ngram/tables.h"
#include "tests/native/fuzz/fuzz.h"

namespace tf_ctc::testing {

std::string Packed(const std::vector<std::string_view>& strings) {
  std::string packed;
  for (const std::string_view text : strings) {
    const uint32_t size = text.size();
    packed.append(BytesOf(&size, 1)).append(text);
  }
  return packed;
}

// It mirrors Search.head in tf_ctc_ops/numpy/_decoder/search.py.
std::string ForgeFile(FuzzedDataProvider* input) {
  static const std::vector<int64_t> model = ReadArpa(kArpa, 1000);
  static const std::vector<int64_t> lexicons[] = {
      {},
      decoder::Lexicon::Build({"a", "ab"}),
      decoder::Lexicon::Build({{"x", {1, 2}, -1}, {"", {2}}}, true)};
  const std::string_view lexicon =
      BytesOf(lexicons[input->ConsumeIntegralInRange(0, 2)]);
  const uint32_t unit = input->ConsumeIntegralInRange(1, 3);
  const uint64_t sizes[] = {BytesOf(model).size(), lexicon.size()};
  const uint32_t integers[] = {4, 2, 0, unit, 3, 1};
  const float numbers[] = {5, 10, 0.5, 1, 0, 0}, calibration[6] = {};
  const std::string tokens = Packed({"", "a", "b", " ", " ba"});
  std::vector<std::string> sections = {std::string(BytesOf(sizes, 2))
                                           .append(BytesOf(integers, 6))
                                           .append(BytesOf(numbers, 6)),
                                       tokens,
                                       tokens,
                                       tokens,
                                       unit == 3   ? tokens
                                       : unit == 2 ? Packed({"bab"})
                                                   : "",
                                       Packed({"a ba"}),
                                       std::string(BytesOf(numbers, 1)),
                                       input->ConsumeBool() ? "(a|b+ )*" : "",
                                       std::string(BytesOf(calibration, 6)),
                                       "{}"};
  for (int edits = input->ConsumeIntegralInRange(0, 2); edits > 0; --edits)
    Edit(input, &sections[input->ConsumeIntegralInRange<size_t>(
                    0, sections.size() - 1)]);
  return std::string(BytesOf(PackTables(ngram::TableKind::kDecoder, 1,
                                        {sections.begin(), sections.end()})))
      .append(BytesOf(model))
      .append(lexicon);
}

tf_ctc_decoder* Open(const std::string& file) {
  return tf_ctc_decoder_open_bytes(file.data(), file.size());
}

}  // namespace tf_ctc::testing

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tf_ctc::testing;
  // Without this, a change of the format would leave only the first check
  // fuzzed.
  static const tf_ctc_decoder* const unedited = [] {
    FuzzedDataProvider nothing(nullptr, 0);
    return Open(ForgeFile(&nothing));
  }();
  CHECK(unedited);
  FuzzedDataProvider input(data, size);
  std::string file = ForgeFile(&input);
  if (input.ConsumeBool()) Edit(&input, &file);
  tf_ctc_decoder* const decoder = Open(file);
  tf_ctc_description facts;
  if (tf_ctc_decoder_describe(decoder, &facts) != TF_CTC_OK) return 0;
  constexpr int kFrames = 6;
  std::vector<float> logits(kFrames * facts.classes);
  for (float& value : logits) value = input.ConsumeIntegralInRange(0, 9);
  tf_ctc_aligner* const aligner = tf_ctc_aligner_open(decoder);
  tf_ctc_result_free(
      tf_ctc_decode(decoder, logits.data(), kFrames, facts.classes));
  tf_ctc_result_free(
      tf_ctc_align(aligner, logits.data(), kFrames, facts.classes, "A ba."));
  tf_ctc_aligner_close(aligner);
  tf_ctc_decoder_close(decoder);
  return 0;
}
