// The entry points of decoders and streams.

#include <mutex>

#include "cc/capi/entry_points.h"
#include "cc/decoder/decoder_file.h"
#include "cc/decoder/jobs.h"
#include "cc/decoder/list_pattern.h"
#include "cc/decoder/migrations.h"
#include "cc/ngram/tables.h"

struct tf_ctc_stream : tf_ctc::capi::Object {
  std::mutex mutex;
  std::string beam, history;
};

namespace tf_ctc::capi {
namespace {

using decoder::Action;
using decoder::Job;

tf_ctc_span SpanOf(const char* text, size_t size, const Stretch& stretch,
                   float confidence, int32_t id) {
  return {text,       size, int32_t(stretch.start), int32_t(stretch.end),
          confidence, id};
}

void AddTranscripts(Job* job, tf_ctc_result* result) {
  const auto kept = std::make_shared<std::vector<decoder::Transcript>>(
      std::move(job->transcripts));
  result->owners.insert(result->owners.end(), {kept, job->decoder->classes});
  result->word_features += BytesOf((*kept)[0].confidence.features);
  for (const decoder::Transcript& found : *kept) {
    std::vector<tf_ctc_span> words, tokens;
    words.reserve(found.words.size());
    tokens.reserve(found.tokens.size());
    for (const TimedWord& word : found.words)
      words.push_back(SpanOf(word.text.c_str(), word.text.size(), word,
                             found.confidence.words[words.size()], -1));
    for (const TimedToken& token : found.tokens) {
      const std::string& name = job->decoder->classes->names[token.label];
      tokens.push_back(SpanOf(name.c_str(), name.size(), token,
                              token.confidence(), token.label));
    }
    result->transcripts.push_back(
        {found.text.c_str(), found.text.size(), float(found.score),
         float(found.acoustic_score), float(found.lm_score),
         found.confidence.text, (*kept)[0].trailing_blanks,
         result->Keep(std::move(words)), result->Keep(std::move(tokens))});
  }
}

Status RunStream(tf_ctc_stream* stream, const tf_ctc_decoder* decoder,
                 Action action, std::optional<FramesView> frames,
                 const cpu::ThreadPool& pool, tf_ctc_result* result) {
  CTC_RETURN_IF_ERROR(NotNull(stream, decoder));
  const std::lock_guard lock(stream->mutex);
  std::vector<Job> jobs = {
      {&decoder->value, action, frames, {stream->beam, stream->history}}};
  CTC_RETURN_IF_ERROR(RunJobs(pool, &jobs));
  if (result) AddTranscripts(&jobs[0], result);
  if (!jobs[0].update.beam.empty())
    jobs[0].update.ApplyTo(&stream->beam, &stream->history);
  return {};
}

tf_ctc_decoder* OpenPath(const char* path, bool maps) {
  return New<tf_ctc_decoder>([&](tf_ctc_decoder* opened) {
    CTC_RETURN_IF_ERROR(NotNull(path));
    system::SharedBytes content;
    Status status = system::ReadFile(path, maps, &content);
    if (status.ok()) status = OpenDecoder(std::move(content), &opened->value);
    if (!status.ok()) status.message = path + (": " + status.message);
    return status;
  });
}

}  // namespace

CTC_EXPORT tf_ctc_decoder* tf_ctc_decoder_open(const char* path) {
  return OpenPath(path, /*maps=*/false);
}

CTC_EXPORT tf_ctc_decoder* tf_ctc_decoder_open_mapped(const char* path) {
  return OpenPath(path, /*maps=*/true);
}

CTC_EXPORT tf_ctc_decoder* tf_ctc_decoder_open_bytes(const void* bytes,
                                                     size_t size) {
  return New<tf_ctc_decoder>([&](tf_ctc_decoder* opened) {
    CTC_RETURN_IF_ERROR(NotNull(bytes));
    return OpenDecoder(
        system::SharedBytes::CopyOf({static_cast<const char*>(bytes), size}),
        &opened->value);
  });
}

CTC_EXPORT tf_ctc_status tf_ctc_decoder_describe(
    const tf_ctc_decoder* decoder, tf_ctc_description* description) {
  return Try([&] {
    CTC_RETURN_IF_ERROR(NotNull(decoder, description));
    const decoder::Decoder& own = decoder->value;
    *description = {int32_t(own.classes->texts.size()),
                    int32_t(own.blank),
                    int32_t(own.options.top_paths),
                    own.weights.lm_weight,
                    own.weights.word_bonus,
                    own.weights.unknown_penalty};
    return Status();
  });
}

CTC_EXPORT tf_ctc_decoder* tf_ctc_decoder_with_weights(
    const tf_ctc_decoder* decoder, float lm_weight, float word_bonus,
    float unknown_penalty) {
  return New<tf_ctc_decoder>([&](tf_ctc_decoder* copy) {
    CTC_RETURN_IF_ERROR(NotNull(decoder));
    (copy->value = decoder->value).weights = {lm_weight, word_bonus,
                                              unknown_penalty};
    return copy->value.Check();
  });
}

CTC_EXPORT tf_ctc_decoder* tf_ctc_decoder_with_hotwords(
    const tf_ctc_decoder* decoder, const char* const* phrases,
    const float* boosts, size_t count) {
  return New<tf_ctc_decoder>([&](tf_ctc_decoder* copy) {
    CTC_RETURN_IF_ERROR(NotNull(decoder));
    std::vector<decoder::Hotword> hotwords;
    for (size_t i = 0; i < count; ++i) {
      CTC_RETURN_IF_ERROR(NotNull(phrases && phrases[i]));
      hotwords.push_back(
          {phrases[i], boosts ? boosts[i] : decoder::kDefaultBoost});
    }
    return (copy->value = decoder->value).SetHotwords(hotwords);
  });
}

CTC_EXPORT tf_ctc_decoder* tf_ctc_decoder_with_pattern(
    const tf_ctc_decoder* decoder, const char* pattern) {
  return New<tf_ctc_decoder>([&](tf_ctc_decoder* copy) {
    CTC_RETURN_IF_ERROR(NotNull(decoder, pattern));
    CTC_RETURN_IF_ERROR((copy->value = decoder->value).SetPattern(pattern));
    return copy->value.Check();
  });
}

CTC_EXPORT tf_ctc_decoder* tf_ctc_decoder_with_texts(
    const tf_ctc_decoder* decoder, const char* const* texts, size_t count) {
  return New<tf_ctc_decoder>([&](tf_ctc_decoder* copy) {
    if (count == 0)
      return InvalidArgument("the list is empty, so no text matches it");
    CTC_RETURN_IF_ERROR(NotNull(decoder, texts));
    for (size_t i = 0; i < count; ++i) CTC_RETURN_IF_ERROR(NotNull(texts[i]));
    const decoder::ListPattern list(
        std::vector<std::string_view>(texts, texts + count),
        decoder->value.classes->texts.alphabet());
    CTC_RETURN_IF_ERROR((copy->value = decoder->value).SetPattern(list.source));
    return copy->value.Check();
  });
}

CTC_EXPORT void tf_ctc_decoder_close(tf_ctc_decoder* decoder) {
  delete decoder;
}

CTC_EXPORT tf_ctc_result* tf_ctc_decode_batch(
    const tf_ctc_decoder* const* decoders, const tf_ctc_frames* rows,
    size_t count, const tf_ctc_control* control) {
  return New<tf_ctc_result>([&](tf_ctc_result* result) {
    std::vector<Job> jobs;
    for (size_t i = 0; i < count; ++i) {
      CTC_RETURN_IF_ERROR(NotNull(decoders && decoders[i], rows));
      jobs.push_back({&decoders[i]->value, Action::kReadFinal});
      CTC_RETURN_IF_ERROR(ReadFrames(rows[i], &jobs[i].frames.emplace()));
    }
    CTC_RETURN_IF_ERROR(RunJobs(PoolFor(control), &jobs));
    for (Job& job : jobs) AddTranscripts(&job, result);
    return Status();
  });
}

CTC_EXPORT tf_ctc_result* tf_ctc_decode(const tf_ctc_decoder* decoder,
                                        const float* logits, int64_t frames,
                                        int64_t classes) {
  const tf_ctc_frames row = {logits, frames, classes, TF_CTC_FLOAT32};
  return tf_ctc_decode_batch(&decoder, &row, 1, nullptr);
}

// A saved stream is the size of its beam, its beam and its history.
CTC_EXPORT tf_ctc_stream* tf_ctc_stream_open(const void* saved, size_t size) {
  return New<tf_ctc_stream>([&](tf_ctc_stream* stream) {
    if (size == 0) return Status();
    CTC_RETURN_IF_ERROR(NotNull(saved));
    std::string_view bytes(static_cast<const char*>(saved), size);
    uint64_t beam_size;
    if (!Take(&bytes, &beam_size) || beam_size > bytes.size())
      return decoder::DamagedStream();
    stream->beam = bytes.substr(0, beam_size);
    stream->history = bytes.substr(beam_size);
    return Status();
  });
}

CTC_EXPORT size_t tf_ctc_stream_save(tf_ctc_stream* stream, void* buffer,
                                     size_t capacity) {
  if (Try([&] { return NotNull(stream); }) != TF_CTC_OK) return 0;
  const std::lock_guard lock(stream->mutex);
  const uint64_t beam_size = stream->beam.size();
  const size_t size = sizeof beam_size + beam_size + stream->history.size();
  if (!buffer || size > capacity) return size;
  char* end = static_cast<char*>(buffer);
  for (const std::string_view part :
       {BytesOf(&beam_size, 1), {stream->beam}, {stream->history}})
    end += part.copy(end, part.size());
  return size;
}

CTC_EXPORT tf_ctc_status tf_ctc_stream_step(tf_ctc_stream* stream,
                                            const tf_ctc_decoder* decoder,
                                            const tf_ctc_frames* chunk,
                                            const tf_ctc_control* control) {
  return Try([&] {
    FramesView frames;
    CTC_RETURN_IF_ERROR(NotNull(chunk));
    CTC_RETURN_IF_ERROR(ReadFrames(*chunk, &frames));
    return RunStream(stream, decoder, Action::kStep, frames, PoolFor(control),
                     nullptr);
  });
}

CTC_EXPORT tf_ctc_result* tf_ctc_stream_result(tf_ctc_stream* stream,
                                               const tf_ctc_decoder* decoder,
                                               int is_final) {
  return New<tf_ctc_result>([&](tf_ctc_result* result) {
    return RunStream(stream, decoder,
                     is_final ? Action::kReadFinal : Action::kReadPartial, {},
                     {}, result);
  });
}

CTC_EXPORT tf_ctc_result* tf_ctc_stream_commit(tf_ctc_stream* stream,
                                               const tf_ctc_decoder* decoder,
                                               int force) {
  return New<tf_ctc_result>([&](tf_ctc_result* result) {
    return RunStream(stream, decoder,
                     force ? Action::kCommitBest : Action::kCommitAgreed, {},
                     {}, result);
  });
}

CTC_EXPORT void tf_ctc_stream_close(tf_ctc_stream* stream) { delete stream; }

// The model may be null. Its tables and the lexicon must outlive the decoder.
CTC_EXPORT tf_ctc_decoder* TfCtcPrivateNewDecoder(
    Bytes head, const Boxed<std::shared_ptr<const decoder::Model>>* model,
    Bytes lexicon) {
  return New<tf_ctc_decoder>([&](tf_ctc_decoder* made) {
    if (model) made->value.model = model->value;
    CTC_RETURN_IF_ERROR(OpenTables(lexicon, &made->value.lexicon));
    CTC_RETURN_IF_ERROR(ReadHead(head, &made->value));
    made->value.MakeScorer();  // Forked workers then share what this derives.
    return Status();
  });
}

// `constants` is a ScoreConstants. benchmarks/fit_score.py calls this.
CTC_EXPORT tf_ctc_decoder* TfCtcPrivateWithConstants(
    const tf_ctc_decoder* decoder, Bytes constants) {
  return New<tf_ctc_decoder>([&](tf_ctc_decoder* copy) {
    std::string_view bytes = constants;
    return Take(&bytes, &(copy->value = decoder->value).constants.emplace())
               ? Status()
               : InvalidArgument("too few constants");
  });
}

// Returns the default Calibration, and then the result's WordFeatures.
CTC_EXPORT Buffer* TfCtcPrivateWordFeatures(const tf_ctc_result* result) {
  const decoder::Calibration defaults;
  return NewBuffer([&] {
    return std::string(BytesOf(&defaults, 1)) + result->word_features;
  });
}

// The sections are packed strings.
CTC_EXPORT Buffer* TfCtcPrivatePackHead(Bytes sections) {
  return NewBuffer([&] {
    return std::string(BytesOf(
        PackTables(ngram::TableKind::kDecoder, 1, UnpackStrings(sections))));
  });
}

// Returns the file's configuration, and sets the sizes of its three parts. It
// checks all but the language model.
CTC_EXPORT Buffer* TfCtcPrivateCutDecoderFile(Bytes bytes, uint64_t* sizes) {
  return New<Buffer>([&](Buffer* config) {
    decoder::DecoderFile file;
    CTC_RETURN_IF_ERROR(decoder::DecoderFile::Open(bytes, &file));
    std::shared_ptr<const decoder::Lexicon> lexicon;
    CTC_RETURN_IF_ERROR(OpenTables(file.lexicon, &lexicon));
    for (const std::string_view part : {file.head, file.model, file.lexicon})
      *sizes++ = part.size();
    config->value = file.config;
    return Status();
  });
}

// With `stored`, these are the weights that replace those of an earlier
// release.
CTC_EXPORT decoder::Weights TfCtcPrivateDefaultWeights(
    const Boxed<Alphabet>* alphabet, ngram::ModelUnit unit,
    const decoder::Weights* stored, decoder::Release release) {
  return stored ? MigrateWeights(*stored, release, unit, alphabet->value)
                : decoder::DefaultWeights(unit, alphabet->value);
}

CTC_EXPORT Buffer* TfCtcPrivateDefaultBoosts(Bytes packed) {
  return NewBuffer([&] {
    std::vector<decoder::Hotword> hotwords;
    for (const std::string_view phrase : UnpackStrings(packed))
      hotwords.push_back({phrase, decoder::kDefaultBoost});
    FillDefaultBoosts(&hotwords);
    std::string boosts;
    for (const decoder::Hotword& hotword : hotwords)
      boosts += BytesOf(&hotword.boost, 1);
    return boosts;
  });
}

// Both lists are packed. Each of `spellings` is an array of classes, and there
// are none for a list of words.
CTC_EXPORT Buffer* TfCtcPrivateBuildLexicon(Bytes words, Bytes spellings,
                                            Bytes log_probs,
                                            bool needs_separator) {
  return NewBuffer([&] {
    const std::vector<std::string_view> listed = UnpackStrings(words);
    std::vector<decoder::Pronunciation> entries;
    const std::vector<float> scores = Span<float>(log_probs).Copy();
    for (const std::string_view classes : UnpackStrings(spellings)) {
      entries.push_back({listed.at(entries.size()),
                         Span<int32_t>(classes).Copy(),
                         scores.at(entries.size())});
    }
    return std::string(BytesOf(
        entries.empty() ? decoder::Lexicon::Build(listed)
                        : decoder::Lexicon::Build(entries, needs_separator)));
  });
}

}  // namespace tf_ctc::capi
