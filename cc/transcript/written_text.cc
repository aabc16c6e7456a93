#include "cc/transcript/written_text.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "cc/transcript/structure.h"
#include "cc/unicode/letter.h"

namespace tf_ctc {
namespace {

// Beyond this, the aligner's positions would overflow.
constexpr size_t kMostBytes = 1 << 28;

// A capital usually follows these, and still the sentence goes on.
constexpr std::string_view kTitles[] = {
    "capt",   "col",  "dr",  "fig", "gen", "hon", "hr", "jr", "lt",
    "messrs", "mlle", "mme", "mr",  "mrs", "ms",  "mt", "nr", "prof",
    "rev",    "sgt",  "sr",  "sra", "st",  "vol", "vs"};

// German writes an ordinal with a dot, and the noun after it with a capital.
// Elsewhere, a small letter follows an ordinal.
constexpr std::string_view kBeforeOrdinals[] = {
    "ab",     "am",     "beim",   "bis",   "das",  "dem",    "den",   "der",
    "des",    "die",    "ein",    "eine",  "ihr",  "ihre",   "ihrem", "ihren",
    "ihrer",  "im",     "ins",    "jeden", "mein", "meinem", "sein",  "seine",
    "seinem", "seinen", "seiner", "vom",   "zum",  "zur"};
constexpr std::string_view kAfterOrdinals[] = {
    "januar",   "februar",  "märz",        "april",       "mai",
    "juni",     "juli",     "august",      "september",   "oktober",
    "november", "dezember", "jahrhundert", "jahrhunderts"};

template <size_t kCount>
bool IsAmong(const Chunk& word, const std::string_view (&list)[kCount]) {
  return std::count(list, list + kCount, word.LowerCaseCore());
}

bool IsCapital(const Letter& letter) {
  return ToLower(letter.code) != letter.code;
}
bool IsSmall(const Letter& letter) {
  return ToUpper(letter.code) != letter.code;
}

bool EndsWithStop(const Chunk& word) {
  for (size_t i = word.letters.size(); i-- > word.core_end;) {
    const uint32_t code = word.letters[i].code;
    if (IsSentenceStop(code)) return true;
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
  return HasOneFinalPeriod(word) && IsAmong(word, kTitles);
}

// `before` has the two words before it in its sentence, or empty strings.
bool IsOrdinal(const Chunk& word, const std::string_view (&before)[2],
               const Chunk& next) {
  const std::string number = word.LowerCaseCore();
  if (!HasOneFinalPeriod(word) || number.empty() || number.size() > 3 ||
      number.find_first_not_of("0123456789") != number.npos)
    return false;
  return before[1].empty() || IsAmong(next, kAfterOrdinals) ||
         (IsAmong(Chunk(before[1]), kBeforeOrdinals) && before[0] != "I");
}

// Whether the text ends in a dash or dots that separate words without spaces.
bool EndsInBreak(std::string_view text, uint32_t next) {
  const std::string_view last_two =
      text.substr(std::max<size_t>(text.size(), 2) - 2);
  const uint32_t last = LastCharacter(text).code;
  return last_two == "--" || last_two == ".." || last == U'—' || last == U'―' ||
         last == U'…' || (last == U'–' && !IsNumeral(next));
}

}  // namespace

Status WrittenText::AddWords(std::string_view text,
                             const Annotations& annotations) {
  bool follows_space = true, has_letter = false, is_unspaced = false;
  int line_breaks = 0;
  auto annotation = annotations.all.begin();
  for (size_t at = 0; at < text.size();) {
    const auto [code, bytes, valid] = FirstCharacter(text.substr(at));
    if (!valid) return InvalidArgument("the text is not UTF-8 at byte ", at);
    while (annotation != annotations.all.end() && annotation->end <= at)
      ++annotation;
    const bool is_mute = annotation != annotations.all.end() &&
                         annotation->begin <= at && !annotation->is_aside();
    const char* const begin = &text[at];
    at += bytes;
    if (IsWhiteSpace(code)) {
      follows_space = true;
      const bool is_pair = code == '\r' && text.substr(at, 1) == "\n";
      line_breaks += (code == '\n' || code == '\r') && !is_pair;
      continue;
    }
    const bool is_letter =
        !is_mute && !IsPunctuation(code) && !IsCombining(code);
    const bool needs_no_space = !is_mute && IsUnspacedScript(code);
    const bool may_start =
        is_letter || (code >= 0x80 && IsOpeningPunctuation(code));
    if (follows_space || (has_letter && may_start &&
                          (is_unspaced || needs_no_space ||
                           EndsInBreak(words.back().text, code)))) {
      WrittenWord& word = words.emplace_back();
      word.text = {begin, 0};
      word.follows_space = follows_space;
      word.starts_line = line_breaks > 0;
      word.starts_paragraph = line_breaks > 1;
      follows_space = has_letter = is_unspaced = false;
      line_breaks = 0;
    }
    std::string_view& word = words.back().text;
    word = {word.data(), word.size() + bytes};
    has_letter |= is_letter;
    is_unspaced |= needs_no_space && (is_letter || code >= 0x3000);
  }
  return {};
}

void WrittenText::FindSpokenParts(std::string_view text,
                                  const Annotations& annotations,
                                  size_t first) {
  const std::vector<Annotation>& all = annotations.all;
  for (size_t i = first, next = 0; i < words.size(); ++i) {
    WrittenWord& word = words[i];
    size_t at = word.text.data() - text.data();
    const size_t end = at + word.text.size();
    while (next < all.size() && all[next].end <= at) ++next;
    word.spoken = word.text;
    if (next == all.size() || all[next].begin >= end) continue;
    std::string rest;
    const Annotation* aside = nullptr;
    for (size_t k = next; k < all.size() && all[k].begin < end; ++k) {
      if (at < all[k].begin) rest += text.substr(at, all[k].begin - at);
      if (!aside && all[k].is_aside()) aside = &all[k];
      word.is_label |= all[k].kind == Annotation::kLabel;
      at = all[k].end;
    }
    if (at < end) rest += text.substr(at, end - at);
    if (const Chunk chunk(rest); aside && chunk.core_begin == chunk.core_end) {
      word.aside = bytes_ - text.size() + aside->begin + 1;
    } else {
      word.spoken = *spoken_parts_.emplace_back(
          std::make_shared<std::string>(std::move(rest)));
    }
  }
}

// It looks past annotations, so that they change nothing about the other words.
std::vector<bool> WrittenText::FindSentenceStarts(size_t first) {
  std::vector<bool> starts(words.size() - first + 1);
  std::string_view before[2];
  bool has_capitals = false;
  for (size_t i = first, next; i < words.size(); i = next) {
    bool ends = false, has_stop = false;
    size_t cut = 0;
    for (next = i + 1; next < words.size(); ++next) {
      const WrittenWord& later = words[next];
      starts[next - first] = later.starts_paragraph;
      ends |= later.starts_paragraph || later.is_label;
      if (later.starts_line && cut == 0) cut = next;
      if (!later.is_annotation()) break;
      has_stop |=
          cut == 0 && !later.is_label && !later.spoken.empty() &&
          IsSentenceStop(LastCharacter(later.spoken).code) &&
          Chunk(later.spoken).core_end + 1 < LettersOf(later.spoken).size();
    }
    if (words[i].is_annotation() || next == words.size()) continue;
    const Chunk word(words[i].spoken), after(words[next].spoken);
    has_capitals |=
        std::any_of(word.letters.begin(), word.letters.end(), IsCapital);
    // A dash or ">>" before a label starts the same turn.
    if (word.core_end == 0 && words[i + 1].is_label &&
        !words[i + 1].starts_line &&
        (words[i].starts_line || before[1].empty())) {
      starts[i - first] = true;
      has_capitals = false;
      before[0] = before[1] = {};
      continue;
    }
    if (!ends && EndsWithStop(word)) {
      ends =
          !GoesOn(word, after, has_capitals) && !IsOrdinal(word, before, after);
      words[i].is_abbreviation = !ends && HasOneFinalPeriod(word);
    }
    before[0] = std::exchange(before[1], words[i].spoken);
    if (!ends && !has_stop) continue;
    // Annotations go with the next sentence, unless they end this one's line.
    starts[(cut ? cut : has_stop ? next : i + 1) - first] = true;
    has_capitals = false;
    before[0] = before[1] = {};
  }
  return starts;
}

Status WrittenText::Add(std::string_view text, bool is_one_sentence) {
  if ((bytes_ += text.size()) > kMostBytes)
    return InvalidArgument("the text has more than ", kMostBytes, " bytes");
  if (const std::string_view format = OtherFormatOf(text);
      !is_one_sentence && !format.empty()) {
    return InvalidArgument("the text is in the format ", format,
                           ", which cannot be aligned here. Convert it to "
                           "plain text, SubRip or WebVTT.");
  }
  const size_t first = words.size();
  const Annotations annotations(text);
  CTC_RETURN_IF_ERROR(AddWords(text, annotations));
  FindSpokenParts(text, annotations, first);
  const std::vector<bool> starts = FindSentenceStarts(first);
  if (is_one_sentence) {
    sentences.push_back({text, first, words.size()});
    return {};
  }
  const std::vector<uint32_t>& blocks = annotations.block_starts;
  for (size_t begin = first, end = first + 1; end <= words.size(); ++end) {
    const bool ends =
        end == words.size() ||
        (blocks.empty()
             ? starts[end - first]
             : std::binary_search(blocks.begin(), blocks.end(),
                                  words[end].text.data() - text.data()));
    if (!ends) continue;
    const std::string_view from = words[begin].text, last = words[end - 1].text;
    sentences.push_back(
        {{from.data(), size_t(last.data() + last.size() - from.data())},
         begin,
         end});
    begin = end;
  }
  return {};
}

void WrittenText::Romanise(const std::vector<std::string_view>& pairs) {
  if (pairs.empty()) return;
  std::unordered_map<std::string_view, std::string_view> forms;
  for (size_t i = 1; i < pairs.size(); i += 2) forms[pairs[i - 1]] = pairs[i];
  for (WrittenWord& word : words) {
    if (const auto form = forms.find(word.spoken); form != forms.end())
      word.romanised = form->second;
  }
}

}  // namespace tf_ctc
