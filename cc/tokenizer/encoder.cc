#include "cc/tokenizer/encoder.h"

#include "cc/unicode/unicode.h"

namespace tf_ctc {

Status Encoder::Build(const Parts& parts, const SubwordOptions& options) {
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

Status Encoder::Encode(const std::vector<std::string_view>& texts,
                       Folding folding, std::vector<int32_t>* ids,
                       std::vector<int64_t>* splits) const {
  splits->assign(1, 0);
  std::string folded;
  for (std::string_view text : texts) {
    if (folding == Folding::kLower)
      text = folded = ChangeCase(text, LetterCase::kLower);
    if (folding == Folding::kFit) text = folded = alphabet_->Fit(text);
    const Status status =
        subwords_ ? subwords_->Encode(text, ids) : Segment(pieces_, text, ids);
    if (!status.ok())
      return InvalidArgument("in text ", splits->size() - 1, ", ",
                             status.message);
    splits->push_back(ids->size());
  }
  return {};
}

}  // namespace tf_ctc
