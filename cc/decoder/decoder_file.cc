#include "cc/decoder/decoder_file.h"

#include "cc/ngram/tables.h"

namespace tf_ctc::decoder {
namespace {

constexpr ngram::TableKind kKind = ngram::TableKind::kDecoder;

// The sections from kSpellings to kHotwords are packed strings.
enum Section {
  kOptions,
  kSpellings,
  kSpokenSpellings,
  kNames,
  kUnitWords,
  kHotwords,
  kBoosts,
  kPattern,
  kCalibration,  // It is empty for the default.
  kConfig,
  kSections
};

struct StoredOptions {
  uint64_t model_bytes, lexicon_bytes;
  uint32_t beam_width, top_paths, blank, unit, input_kind, follows_lexicon;
  float token_threshold, beam_threshold;
  Weights weights;
  uint32_t unused;
};

Status OpenHead(std::string_view head, ngram::Tables* tables,
                StoredOptions* options) {
  CTC_RETURN_IF_ERROR(ngram::VerifyTables(head, kKind));
  CTC_RETURN_IF_ERROR(ngram::Tables::Open(head, kKind, tables));
  std::vector<std::string_view>& sections = tables->sections;
  if (sections.size() != kSections || !Take(&sections[kOptions], options) ||
      options->unit > uint32_t(ngram::ModelUnit::kToken) ||
      options->input_kind > uint32_t(InputKind::kAuto)) {
    return ngram::DamagedTables(kKind, "their sections do not fit");
  }
  return {};
}

}  // namespace

Status DecoderFile::Open(std::string_view bytes, DecoderFile* file) {
  const Span<uint64_t> words(bytes);
  if (words.size() < 4 || words[0] != uint64_t(kKind))
    return InvalidArgument(
        "this is not a file that Decoder.save has written, or it is packed");
  file->head = bytes.substr(0, words[3]);
  ngram::Tables tables;
  StoredOptions options;
  CTC_RETURN_IF_ERROR(OpenHead(file->head, &tables, &options));
  bytes.remove_prefix(file->head.size());
  if (options.model_bytes > bytes.size() ||
      options.lexicon_bytes != bytes.size() - options.model_bytes)
    return InvalidArgument(
        "the file is truncated or damaged: it has the wrong size");
  file->model = bytes.substr(0, options.model_bytes);
  file->lexicon = bytes.substr(options.model_bytes);
  file->spoken_spellings = tables.sections[kSpokenSpellings];
  file->config = tables.sections[kConfig];
  return {};
}

Status ReadHead(std::string_view head, Decoder* decoder) {
  ngram::Tables tables;
  StoredOptions stored;
  CTC_RETURN_IF_ERROR(OpenHead(head, &tables, &stored));
  const auto strings = [&](Section section) {
    return UnpackStrings(tables.sections[section]);
  };
  decoder->classes = std::make_shared<Classes>(
      strings(kSpellings), strings(kNames), ngram::ModelUnit(stored.unit),
      strings(kUnitWords));
  decoder->weights = stored.weights;
  decoder->options = {stored.beam_width, stored.top_paths, Normalize::kSoftmax,
                      stored.token_threshold, stored.beam_threshold};
  decoder->input_kind = InputKind(stored.input_kind);
  decoder->blank = stored.blank;
  decoder->follows_lexicon = stored.follows_lexicon;
  Take(&tables.sections[kCalibration], &decoder->calibration);
  CTC_RETURN_IF_ERROR(decoder->SetPattern(tables.sections[kPattern]));
  CTC_RETURN_IF_ERROR(decoder->Check());
  std::vector<Hotword> hotwords;
  CTC_RETURN_IF_ERROR(ListHotwords(
      strings(kHotwords), Span<float>(tables.sections[kBoosts]), &hotwords));
  return decoder->SetHotwords(hotwords);
}

Status OpenDecoder(system::SharedBytes content, Decoder* decoder) {
  DecoderFile file;
  CTC_RETURN_IF_ERROR(DecoderFile::Open(content.bytes, &file));
  decoder->file = std::move(content);
  CTC_RETURN_IF_ERROR(OpenTables(file.model, &decoder->model));
  CTC_RETURN_IF_ERROR(OpenTables(file.lexicon, &decoder->lexicon));
  CTC_RETURN_IF_ERROR(ReadHead(file.head, decoder));
  decoder->MakeScorer();  // The first request then need not wait for this.
  return {};
}

}  // namespace tf_ctc::decoder
