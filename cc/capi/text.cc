// Lets Python use the rules for characters, words and tokens that the kernels
// use. Lists of strings are packed as UnpackStrings reads them.

#include "cc/capi/entry_points.h"
#include "cc/decoder/list_pattern.h"
#include "cc/tokenizer/encoder.h"
#include "cc/tokenizer/respelling.h"
#include "cc/transcript/structure.h"
#include "cc/transcript/written_text.h"
#include "cc/unicode/utf8.h"

namespace tf_ctc::capi {

CTC_EXPORT bool TfCtcPrivateIsUnspaced(uint32_t code) {
  return IsUnspacedScript(code);
}

CTC_EXPORT Buffer* TfCtcPrivateToValidUtf8(Bytes text) {
  return NewBuffer([&] { return ToValidUtf8(text); });
}

// Returns two uint32 for each word: its size in bytes, and whether it ends a
// sentence.
CTC_EXPORT Buffer* TfCtcPrivateFindWords(Bytes text) {
  return New<Buffer>([&](Buffer* found) {
    WrittenText written;
    CTC_RETURN_IF_ERROR(written.Add(text, false));
    for (const WrittenSentence& sentence : written.sentences) {
      for (size_t i = sentence.first_word; i < sentence.end_word; ++i) {
        const uint32_t facts[] = {uint32_t(written.words[i].text.size()),
                                  i + 1 == sentence.end_word};
        found->value += BytesOf(facts, 2);
      }
    }
    return Status();
  });
}

// Returns each Annotation. The text has passed WrittenText::Add.
CTC_EXPORT Buffer* TfCtcPrivateFindAnnotations(Bytes text) {
  return NewBuffer([&] { return std::string(BytesOf(Annotations(text).all)); });
}

// Returns one byte if the text is a subtitle file, and otherwise none.
CTC_EXPORT Buffer* TfCtcPrivateHasCues(Bytes text) {
  return NewBuffer(
      [&] { return std::string(!Annotations(text).block_starts.empty(), 1); });
}

CTC_EXPORT Buffer* TfCtcPrivateOtherFormat(Bytes text) {
  return NewBuffer([&] { return std::string(OtherFormatOf(text)); });
}

// `facts` gets whether there are spaces, and whether there are subwords.
CTC_EXPORT Boxed<Alphabet>* TfCtcPrivateNewAlphabet(Bytes spellings,
                                                    bool* facts) {
  return New<Boxed<Alphabet>>([&](Boxed<Alphabet>* alphabet) {
    alphabet->value = Alphabet(UnpackStrings(spellings));
    facts[0] = alphabet->value.has_space();
    facts[1] = alphabet->value.has_subwords();
    return Status();
  });
}

CTC_EXPORT Buffer* TfCtcPrivateFit(const Boxed<Alphabet>* alphabet,
                                   Bytes text) {
  return NewBuffer([&] { return alphabet->value.Fit(text); });
}

// Each form is on a line of its own.
CTC_EXPORT Buffer* TfCtcPrivateRespell(const Boxed<Alphabet>* alphabet,
                                       Bytes phrase) {
  return NewBuffer([&] {
    std::string forms;
    for (const std::string& form : Respellings(alphabet->value, phrase))
      forms.append(form) += '\n';
    return forms;
  });
}

// Gives the source, and then each unreadable text on a line of its own.
CTC_EXPORT Buffer* TfCtcPrivateListPattern(const Boxed<Alphabet>* alphabet,
                                           Bytes texts) {
  return NewBuffer([&] {
    const decoder::ListPattern list(UnpackStrings(texts), alphabet->value);
    std::string lines = list.source;
    for (const std::string& text : list.unreadable) (lines += '\n') += text;
    return lines;
  });
}

CTC_EXPORT Buffer* TfCtcPrivateLacking(const Boxed<Alphabet>* alphabet,
                                       Bytes text, bool in_any_case) {
  return NewBuffer([&] { return alphabet->value.Lacking(text, in_any_case); });
}

// `arrays` has those of Encoder::Parts: either `piece_ids` or the other four.
CTC_EXPORT Boxed<Encoder>* TfCtcPrivateNewEncoder(
    Bytes spellings, Bytes arrays, Bytes steps, int32_t unknown_id,
    bool marks_first_word, bool is_unigram, bool fuses_unknown,
    bool sums_in_float32) {
  return New<Boxed<Encoder>>([&](Boxed<Encoder>* encoder) {
    const std::vector<std::string_view> given = UnpackStrings(arrays);
    Encoder::Parts parts = {UnpackStrings(spellings), given.at(0)};
    if (given.size() == 4)
      parts = {parts.spellings, {}, given[0], given[1], given[2], given[3]};
    parts.steps = steps;
    return encoder->value.Build(
        parts, {is_unigram, unknown_id, marks_first_word, fuses_unknown,
                sums_in_float32});
  });
}

// Returns the int64 row splits, followed by the int32 classes.
CTC_EXPORT Buffer* TfCtcPrivateEncode(const Boxed<Encoder>* encoder,
                                      Bytes texts, Folding folding,
                                      bool needs_known_text) {
  return New<Buffer>([&](Buffer* encoded) {
    std::vector<int32_t> ids;
    std::vector<int64_t> splits;
    CTC_RETURN_IF_ERROR(encoder->value.Encode(UnpackStrings(texts), folding,
                                              needs_known_text, &ids, &splits));
    encoded->value.append(BytesOf(splits)).append(BytesOf(ids));
    return Status();
  });
}

}  // namespace tf_ctc::capi
