#include "cc/tokenizer/encoder.h"

#include "cc/unicode/unicode.h"
#include "cc/unicode/utf8.h"

namespace tf_ctc {
namespace {

// One or two rare characters may be all that a true transcript has.
Status CheckKnown(std::string_view text, size_t unknown_characters) {
  if (unknown_characters < 3 ||
      4 * unknown_characters < 3 * CountCharacters(text))
    return {};
  size_t shown = std::min<size_t>(text.size(), 60);
  while (0 < shown && shown < text.size() && IsContinuationByte(text[shown]))
    --shown;
  return InvalidArgument(
      "almost all of '", ToValidUtf8(text.substr(0, shown)),
      "' is unknown to the vocabulary. Is it in the letter case and the script "
      "of the tokens?");
}

}  // namespace

Status Encoder::Build(const Parts& parts, SubwordOptions options) {
  if (std::vector<std::string_view> steps = UnpackStrings(parts.steps);
      !steps.empty()) {
    if (!Take(&steps[0], &cutting_))
      return InvalidArgument("the steps are damaged");
    options.cutting = cutting_;
    CTC_RETURN_IF_ERROR(
        steps_.emplace().Build({steps.begin() + 1, steps.end()}));
  }
  const size_t classes = parts.spellings.size();
  alphabet_.emplace(parts.spellings);
  if (parts.piece_ids) {
    pieces_ = {{parts.spellings.begin(), parts.spellings.end()},
               Span<int32_t>(*parts.piece_ids).Copy(),
               options.unknown_id,
               options.marks_first_word};
    return pieces_.ids.size() == classes
               ? Status()
               : InvalidArgument("spellings and piece_ids differ in size");
  }
  const std::vector<int32_t> roles = Span<int32_t>(parts.roles).Copy();
  const std::vector<double> scores = Span<double>(parts.scores).Copy();
  if (roles.size() != classes || scores.size() != classes)
    return InvalidArgument("spellings, roles and scores differ in size");
  const auto merges = Span<std::array<int32_t, 2>>(parts.merges).Copy();
  for (const auto& [left, right] : merges) {
    if (std::max<uint32_t>(left, right) >= classes)
      return InvalidArgument("a merge has a class that does not exist");
  }
  subwords_.emplace(SubwordPieces{parts.spellings, roles.data(), scores.data(),
                                  merges, parts.character_map},
                    options);
  return {};
}

Status Encoder::EncodeOne(std::string_view text, EncodedLabels* labels) const {
  if (!steps_) {
    return subwords_ ? subwords_->Encode(text, labels)
                     : Segment(pieces_, text, labels);
  }
  for (std::string_view rest = text; !rest.empty();
       rest.remove_prefix(FirstCharacter(rest).bytes)) {
    if (!FirstCharacter(rest).valid) return UnknownCharacter(rest);
  }
  std::string spaced;
  ForEachWord(text, [&](std::string_view word) {
    spaced.append(spaced.empty() ? "" : " ").append(word);
  });
  for (const TextSteps::Part& part : steps_->Apply(std::move(spaced))) {
    if (part.id >= 0) {
      labels->ids.push_back(part.id);
      continue;
    }
    CTC_RETURN_IF_ERROR(
        subwords_ ? subwords_->EncodePart(part.text, labels)
                  : SegmentPart(pieces_, part.text, cutting_, labels));
  }
  return {};
}

Status Encoder::Encode(const std::vector<std::string_view>& texts,
                       Folding folding, bool needs_known_text,
                       std::vector<int32_t>* ids,
                       std::vector<int64_t>* splits) const {
  splits->assign(1, 0);
  std::string folded;
  EncodedLabels labels;
  for (std::string_view text : texts) {
    if (folding == Folding::kLower)
      text = folded = ChangeCase(text, LetterCase::kLower);
    if (folding == Folding::kFit) text = folded = alphabet_->Fit(text);
    labels.unknown_characters = 0;
    Status status = EncodeOne(text, &labels);
    if (status.ok() && needs_known_text)
      status = CheckKnown(text, labels.unknown_characters);
    if (!status.ok())
      return InvalidArgument("in text ", splits->size() - 1, ", ",
                             status.message);
    splits->push_back(labels.ids.size());
  }
  *ids = std::move(labels.ids);
  return {};
}

}  // namespace tf_ctc
