// The entry points of aligners.

#include "cc/aligner/aligner.h"

#include "cc/capi/aligner.h"
#include "cc/core/emissions.h"
#include "cc/decoder/decoder_file.h"

namespace tf_ctc::capi {
namespace {

Status ReadText(const tf_ctc_text& given, WrittenText* text) {
  for (size_t i = 0; i < given.count; ++i) {
    CTC_RETURN_IF_ERROR(NotNull(given.parts && given.parts[i]));
    CTC_RETURN_IF_ERROR(text->Add(given.parts[i], given.are_sentences));
  }
  std::vector<std::string_view> pairs;
  for (size_t i = 0; i < given.romanised_count; ++i) {
    CTC_RETURN_IF_ERROR(NotNull(given.romanised && given.romanised[i]));
    pairs.push_back(given.romanised[i]);
  }
  text->Romanise(pairs);
  return {};
}

// Speech that the text lacks has timings but nothing written.
template <class Written>
tf_ctc_spans KeepSpans(const std::vector<Written>& written,
                       const std::vector<aligner::Timing>& timings,
                       tf_ctc_result* result) {
  std::vector<tf_ctc_span> spans;
  for (const auto& [start, end, confidence] : timings) {
    const std::string_view text =
        written.empty() ? "" : written[spans.size()].text;
    spans.push_back(
        {result->Keep(text), text.size(), start, end, confidence, -1});
  }
  return result->Keep(std::move(spans));
}

tf_ctc_spans KeepTokens(const std::vector<std::string>& names,
                        const std::vector<aligner::PlacedToken>& tokens,
                        tf_ctc_result* result) {
  std::vector<tf_ctc_span> spans;
  for (const aligner::PlacedToken& x : tokens) {
    const std::string_view name =
        names.empty() ? "" : std::string_view(names[x.label]);
    spans.push_back({name.empty() ? "" : result->Keep(name), name.size(),
                     x.start, x.end, x.confidence, x.label});
  }
  return result->Keep(std::move(spans));
}

}  // namespace

CTC_EXPORT tf_ctc_aligner* tf_ctc_aligner_open(const tf_ctc_decoder* decoder) {
  return New<tf_ctc_aligner>([&](tf_ctc_aligner* aligner) {
    CTC_RETURN_IF_ERROR(NotNull(decoder));
    decoder::DecoderFile file;
    CTC_RETURN_IF_ERROR(
        decoder::DecoderFile::Open(decoder->value.file.bytes, &file));
    aligner->tokens.emplace(UnpackStrings(file.spoken_spellings));
    aligner->input_kind = decoder->value.input_kind;
    aligner->forms.emplace(decoder->value.classes->texts.spellings());
    aligner->names = decoder->value.classes->names;
    return Status();
  });
}

CTC_EXPORT tf_ctc_aligner* TfCtcPrivateNewAligner(Bytes spoken_spellings,
                                                  Bytes spellings,
                                                  InputKind input_kind) {
  return New<tf_ctc_aligner>([&](tf_ctc_aligner* aligner) {
    aligner->tokens.emplace(UnpackStrings(spoken_spellings));
    aligner->forms.emplace(UnpackStrings(spellings));
    aligner->input_kind = input_kind;
    return Status();
  });
}

// Returns packed strings: the words that no tokens spell, if some sentence has
// little else.
CTC_EXPORT Buffer* TfCtcPrivateForeignWords(const tf_ctc_aligner* aligner,
                                            Bytes text) {
  return New<Buffer>([&](Buffer* found) {
    WrittenText written;
    // Aligning the text reports what is wrong with it.
    if (!written.Add(text, false).ok()) return Status();
    const auto script =
        aligner::Script::Of(written, aligner->tokens->For(written));
    if (!script.has_foreign_sentence) return Status();
    for (const int32_t i : script.foreign_words) {
      const uint32_t size = written.words[i].spoken.size();
      found->value.append(BytesOf(&size, 1)).append(written.words[i].spoken);
    }
    return Status();
  });
}

CTC_EXPORT tf_ctc_result* tf_ctc_align_batch(const tf_ctc_aligner* aligner,
                                             const tf_ctc_frames* rows,
                                             const tf_ctc_text* texts,
                                             size_t count,
                                             const tf_ctc_control* control) {
  return New<tf_ctc_result>([&](tf_ctc_result* result) {
    std::vector<FramesView> frames(count);
    std::vector<WrittenText> written(count);
    for (size_t i = 0; i < count; ++i) {
      CTC_RETURN_IF_ERROR(NotNull(aligner, rows, texts));
      CTC_RETURN_IF_ERROR(ReadFrames(rows[i], &frames[i]));
      CTC_RETURN_IF_ERROR(
          InRow(i, count, CheckRow(frames[i], aligner->tokens->size())));
      CTC_RETURN_IF_ERROR(InRow(i, count, ReadText(texts[i], &written[i])));
    }
    if (count == 0) return Status();
    const std::vector<aligner::Timings> timings =
        AlignTexts(frames, written, *aligner->tokens, aligner->input_kind,
                   PoolFor(control));
    for (size_t i = 0; i < count; ++i) {
      result->alignments.push_back(
          {KeepSpans(written[i].words, timings[i].words, result),
           KeepSpans(written[i].sentences, timings[i].sentences, result),
           KeepSpans<WrittenWord>({}, timings[i].extras, result)});
      result->aligned_tokens.push_back(
          KeepTokens(aligner->names, timings[i].tokens, result));
    }
    return Status();
  });
}

CTC_EXPORT tf_ctc_result* tf_ctc_align(const tf_ctc_aligner* aligner,
                                       const float* logits, int64_t frames,
                                       int64_t classes, const char* text) {
  const tf_ctc_frames row = {logits, frames, classes, TF_CTC_FLOAT32};
  const tf_ctc_text passage = {&text, 1, false, nullptr, 0};
  return tf_ctc_align_batch(aligner, &row, &passage, 1, nullptr);
}

CTC_EXPORT void tf_ctc_aligner_close(tf_ctc_aligner* aligner) {
  delete aligner;
}

}  // namespace tf_ctc::capi
