#include "cc/tokenizer/alphabet.h"

#include <algorithm>
#include <utility>

#include "cc/unicode/letter.h"

namespace tf_ctc {
namespace {

// An alphabet with more characters serves many languages.
constexpr size_t kLargestAlphabet = 128;

// A cluster is a character with its accents, or the parts of a Hangul syllable.
bool ContinuesCluster(uint32_t code) {
  return (code >= 0x300 && IsCombining(code)) ||
         (code >= 0x1160 && code < 0x1200);
}

// Writers differ in the order of two accents on one letter.
std::u32string SortedParts(std::u32string parts) {
  std::sort(std::find_if_not(parts.rbegin(), parts.rend(), IsAccent).base(),
            parts.end());
  return parts;
}

}  // namespace

Alphabet::Alphabet(const Spellings& spellings) {
  for (const std::string_view spelling : spellings)
    has_bytes_ |= ToValidUtf8(spelling) != spelling;
  // Byte tokens come in both cases, but a model writes in that of the others.
  bool has_seen_byte[256] = {};
  for (std::string_view spelling : spellings) {
    if (spelling.find(' ') != spelling.npos) letters_.insert(' ');
    if (spelling.substr(0, 1) == " ") spelling.remove_prefix(1);
    if (IsName(spelling)) {
      names_.emplace_back(spelling);
      continue;
    }
    const bool is_byte =
        has_bytes_ && spelling.size() == 1 &&
        !std::exchange(has_seen_byte[uint8_t(spelling[0])], true);
    int count = 0;
    for (const Letter& letter : LettersOf(spelling)) {
      count += letter.kind != LetterKind::kSpace;
      has_upper_ |= !is_byte && ToLower(letter.code) != letter.code;
      has_lower_ |= !is_byte && ToUpper(letter.code) != letter.code;
      if (!letters_.insert(letter.code).second) continue;
      lower_letters_.insert(letter.lower);
      has_unspaced_script_ |= letter.kind == LetterKind::kUnspaced;
      std::u32string parts;
      AppendDecomposed(letter.code, &parts);
      if (parts.size() > 1) composed_[SortedParts(parts)] = letter.code;
    }
    subword_share_ += (count > 1) / double(spellings.size());
  }
}

bool Alphabet::Has(uint32_t code, bool in_any_case) const {
  return (has_bytes_ && code >= 0x80) || letters_.count(code) ||
         IsWhiteSpace(code) ||
         (in_any_case && lower_letters_.count(Letter::Of(code).lower));
}

size_t Alphabet::NameBytesAtStart(std::string_view text) const {
  if (text[0] != '<' && text[0] != '[') return 0;
  for (const std::string& name : names_) {
    if (text.substr(0, name.size()) == name) return name.size();
  }
  return 0;
}

// Composes as much of the cluster as the tokens do. It comes back unchanged if
// that does not make it writable.
std::u32string Alphabet::Respell(std::u32string cluster) const {
  const auto is_writable = [this](const std::u32string& text) {
    return std::all_of(text.begin(), text.end(),
                       [this](char32_t x) { return Has(x, false); });
  };
  if (is_writable(cluster)) return cluster;
  if (cluster == U"ß" && has_upper_ && !has_lower_) return U"SS";
  for (const char32_t* apostrophe : {U"'", U"’"}) {
    if (Letter::Of(cluster[0]).lower == '\'' && cluster.size() == 1 &&
        is_writable(apostrophe))
      return apostrophe;
  }
  std::u32string parts;
  for (const char32_t code : cluster) AppendDecomposed(code, &parts);
  // No letter has more than four parts.
  for (size_t count = std::min<size_t>(parts.size(), 4); count > 1; --count) {
    const auto letter = composed_.find(SortedParts(parts.substr(0, count)));
    if (letter != composed_.end() && is_writable(parts.substr(count)))
      return letter->second + parts.substr(count);
  }
  return is_writable(parts) ? parts : cluster;
}

uint32_t Alphabet::InOwnCase(uint32_t code) const {
  if (has_upper_ == has_lower_) return code;
  if (is_turkic() && letters_.size() <= kLargestAlphabet) {
    if (code == (has_upper_ ? 'i' : 'I'))
      return has_upper_ ? kDottedCapitalI : kDotlessI;
  }
  return has_upper_                ? ToUpper(code)
         : code == kDottedCapitalI ? 'i'
                                   : ToLower(code);
}

std::string Alphabet::Fit(std::string_view text) const {
  std::string fitted;
  while (!text.empty()) {
    size_t size = NameBytesAtStart(text);
    if (size > 0 || !FirstCharacter(text).valid) {
      fitted += text.substr(0, size = std::max<size_t>(size, 1));
    } else {
      std::u32string cluster;
      while (size < text.size()) {
        const auto [code, bytes, valid] = FirstCharacter(text.substr(size));
        if (size > 0 && !ContinuesCluster(code)) break;
        cluster += InOwnCase(code);
        size += bytes;
      }
      for (const char32_t code : Respell(cluster))
        AppendCharacter(code, &fitted);
    }
    text.remove_prefix(size);
  }
  return fitted;
}

std::string Alphabet::Lacking(std::string_view text, bool in_any_case) const {
  std::string lacking;
  while (!text.empty()) {
    const Character character = FirstCharacter(text);
    const uint32_t code =
        character.valid ? character.code : kReplacementCharacter;
    const size_t name_bytes = NameBytesAtStart(text);
    if (!name_bytes && !Has(code, in_any_case)) AppendCharacter(code, &lacking);
    text.remove_prefix(name_bytes ? name_bytes : character.bytes);
  }
  return lacking;
}

}  // namespace tf_ctc
