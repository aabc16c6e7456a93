#include "cc/unicode/written_text.h"

#include <algorithm>

#include "cc/unicode/letter.h"

namespace tf_ctc {
namespace {

// Beyond this, the aligner's positions would overflow.
constexpr size_t kMostBytes = 1 << 28;

constexpr std::u32string_view kSentenceEnds = U".!?…。！？．｡؟۔।॥։።។။";

// A capital usually follows these, and still the sentence goes on.
constexpr std::string_view kTitles[] = {
    "capt",   "col",  "dr",  "fig", "gen", "hon", "hr", "jr", "lt",
    "messrs", "mlle", "mme", "mr",  "mrs", "ms",  "mt", "nr", "prof",
    "rev",    "sgt",  "sr",  "sra", "st",  "vol", "vs"};

bool IsCapital(const Letter& letter) {
  return ToLower(letter.code) != letter.code;
}
bool IsSmall(const Letter& letter) {
  return ToUpper(letter.code) != letter.code;
}

Status AppendWords(std::string_view text, std::vector<WrittenWord>* words) {
  bool follows_space = true, has_letter = false, is_unspaced = false;
  int line_breaks = 0;
  for (size_t at = 0; at < text.size();) {
    const auto [code, bytes, valid] = FirstCharacter(text.substr(at));
    if (!valid) return InvalidArgument("the text is not UTF-8 at byte ", at);
    const char* const begin = &text[at];
    at += bytes;
    if (IsWhiteSpace(code)) {
      follows_space = true;
      const bool is_pair = code == '\r' && text.substr(at, 1) == "\n";
      line_breaks += (code == '\n' || code == '\r') && !is_pair;
      continue;
    }
    const bool is_letter = !IsPunctuation(code) && !IsCombining(code);
    const bool needs_no_space = IsUnspacedScript(code);
    const bool may_start =
        is_letter || (code >= 0x80 && IsOpeningPunctuation(code));
    if (follows_space ||
        (has_letter && may_start && (is_unspaced || needs_no_space))) {
      words->push_back({{begin, 0}, follows_space, line_breaks > 1});
      follows_space = has_letter = is_unspaced = false;
      line_breaks = 0;
    }
    std::string_view& word = words->back().text;
    word = {word.data(), word.size() + bytes};
    has_letter |= is_letter;
    is_unspaced |= needs_no_space && (is_letter || code >= 0x3000);
  }
  return {};
}

bool EndsWithStop(const Chunk& word) {
  for (size_t i = word.letters.size(); i-- > word.core_end;) {
    const uint32_t code = word.letters[i].code;
    if (kSentenceEnds.find(code) != kSentenceEnds.npos) return true;
    if (code == ',' || code == ';' || code == ':') return false;
  }
  return false;
}

bool HasOneFinalPeriod(const Chunk& word) {
  return word.core_end + 1 == word.letters.size() &&
         word.letters.back().code == '.';
}

// This is the "J." of "J. Smith" and of "J. R. Smith", and also "U.S.".
bool IsInitial(const Chunk& word) {
  const size_t size = word.core_end - word.core_begin;
  if (size == 0 || !HasOneFinalPeriod(word)) return false;
  const Letter& last = word.letters[word.core_end - 1];
  return size == 1 ? IsCapital(last) && last.code != 'I'
                   : word.letters[word.core_end - 2].code == '.' &&
                         !IsNumeral(last.code);
}

// Whether the sentence goes on although `word` ends with a stop.
bool GoesOn(const Chunk& word, const Chunk& next, bool has_capitals) {
  if (next.core_begin == next.core_end) return false;
  if (has_capitals && IsSmall(next.letters[next.core_begin])) return true;
  if (IsInitial(word)) {
    return IsInitial(next) ||
           std::any_of(next.letters.begin(), next.letters.end(), IsSmall);
  }
  return HasOneFinalPeriod(word) &&
         std::count(std::begin(kTitles), std::end(kTitles),
                    word.LowerCaseCore());
}

}  // namespace

Status WrittenText::Add(std::string_view text, bool is_one_sentence) {
  if ((bytes += text.size()) > kMostBytes)
    return InvalidArgument("the text has more than ", kMostBytes, " bytes");
  size_t first = words.size();
  CTC_RETURN_IF_ERROR(AppendWords(text, &words));
  if (is_one_sentence) sentences.push_back({text, first, words.size()});
  bool has_capitals = false;
  for (size_t i = first; i < words.size(); ++i) {
    const Chunk word(words[i].text);
    has_capitals |=
        std::any_of(word.letters.begin(), word.letters.end(), IsCapital);
    bool ends = i + 1 == words.size() || words[i + 1].starts_paragraph;
    if (!ends && EndsWithStop(word)) {
      ends = !GoesOn(word, Chunk(words[i + 1].text), has_capitals);
      words[i].is_abbreviation = !ends && HasOneFinalPeriod(word);
    }
    if (!ends || is_one_sentence) continue;
    const char* const begin = words[first].text.data();
    const size_t size = words[i].text.data() + words[i].text.size() - begin;
    sentences.push_back({{begin, size}, first, i + 1});
    first = i + 1;
    has_capitals = false;
  }
  return {};
}

}  // namespace tf_ctc
