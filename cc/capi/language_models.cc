// Lets Python read, estimate, query and write language models. It feeds and
// takes the bytes in pieces, since it unpacks the files and shows the progress.

#include "cc/capi/entry_points.h"
#include "cc/decoder/decoder.h"
#include "cc/ngram/arpa_reader.h"
#include "cc/ngram/arpa_writer.h"
#include "cc/ngram/estimator.h"
#include "cc/ngram/kenlm_reader.h"
#include "cc/ngram/mixer.h"
#include "cc/unicode/utf8.h"

namespace tf_ctc::capi {
namespace {

using Source = Boxed<std::unique_ptr<ngram::ModelSource>>;
using Model = Boxed<std::shared_ptr<const decoder::Model>>;
using Writer = Boxed<std::optional<ngram::ArpaWriter>>;

template <class Kind, class... Arguments>
Source* NewSource(Arguments... arguments) {
  return New<Source>([&](Source* source) {
    source->value = std::make_unique<Kind>(arguments...);
    return Status();
  });
}

}  // namespace

CTC_EXPORT Source* TfCtcPrivateNewReader(bool is_kenlm) {
  return is_kenlm ? NewSource<ngram::KenlmReader>()
                  : NewSource<ngram::ArpaReader>();
}

CTC_EXPORT Source* TfCtcPrivateNewEstimator(Bytes prune, ngram::ModelUnit unit,
                                            Bytes vocabulary) {
  return NewSource<ngram::Estimator>(Span<uint64_t>(prune).Copy(), unit,
                                     std::string_view(vocabulary));
}

// The models must outlive the mixer. There is a float64 weight and an int32
// LetterCase for each.
CTC_EXPORT Source* TfCtcPrivateNewMixer(const Model* const* models,
                                        Bytes weights, Bytes cases) {
  const Span<double> shares(weights);
  std::vector<ngram::Mixer::Part> parts;
  for (size_t i = 0; i < shares.size(); ++i)
    parts.push_back({models[i]->value.get(), shares[i],
                     LetterCase(Span<int32_t>(cases)[i])});
  return NewSource<ngram::Mixer>(parts);
}

CTC_EXPORT tf_ctc_status TfCtcPrivateFeed(Source* source, Bytes piece) {
  return Try([&] { return source->value->Feed(piece); });
}

CTC_EXPORT tf_ctc_status TfCtcPrivateFinish(Source* source,
                                            uint64_t* table_bytes) {
  return Try([&] { return source->value->Finish(table_bytes); });
}

CTC_EXPORT tf_ctc_status TfCtcPrivateWriteTables(Source* source, void* memory) {
  return Try([&] {
    source->value->Write(memory);
    return Status();
  });
}

// The tables must outlive the model.
CTC_EXPORT Model* TfCtcPrivateOpenModel(Bytes tables) {
  return New<Model>(
      [&](Model* model) { return OpenTables(tables, &model->value); });
}

// Returns packed strings: the unit, the uint64 count of each order, the stored
// vocabulary, and then each of the likeliest words after its log-probability.
CTC_EXPORT Buffer* TfCtcPrivateDescribeModel(const Model* model, size_t words) {
  return NewBuffer([&, &described = *model->value] {
    std::string packed;
    const auto add = [&](std::string_view bytes) {
      const uint32_t size = bytes.size();
      packed.append(BytesOf(&size, 1)).append(bytes);
    };
    std::vector<uint64_t> counts;
    for (int n = 1; n <= described.order(); ++n)
      counts.push_back(described.count(n));
    add(BytesOf(&described.origin().unit, 1));
    add(BytesOf(counts));
    add(described.vocabulary());
    for (const auto& [text, log_prob] : described.CommonWords(words))
      add(std::string(BytesOf(&log_prob, 1)) + ToValidUtf8(text));
    return packed;
  });
}

// Returns a float for each of the packed words.
CTC_EXPORT Buffer* TfCtcPrivateFrequencies(const Model* model, Bytes packed) {
  return NewBuffer([&] {
    std::vector<uint32_t> words;
    for (const std::string_view word : UnpackStrings(packed))
      words.push_back(model->value->Find(word));
    return std::string(BytesOf(model->value->Frequencies(words)));
  });
}

CTC_EXPORT tf_ctc_status TfCtcPrivateScoreTexts(const Model* model, Bytes texts,
                                                LetterCase fold_to,
                                                float* scores) {
  return Try([&] {
    for (const std::string_view text : UnpackStrings(texts))
      *scores++ = model->value->ScoreSentence(text, fold_to);
    return Status();
  });
}

CTC_EXPORT Writer* TfCtcPrivateNewArpaWriter(const Model* model) {
  return New<Writer>([&](Writer* writer) {
    writer->value.emplace(*model->value);
    return Status();
  });
}

// The piece is empty at the file's end.
CTC_EXPORT Buffer* TfCtcPrivateNextArpaPiece(Writer* writer) {
  return New<Buffer>(
      [&](Buffer* piece) { return writer->value->Next(&piece->value); });
}

}  // namespace tf_ctc::capi
