#include "cc/transcript/annotations.h"

#include <algorithm>
#include <functional>

#include "cc/unicode/unicode.h"
#include "cc/unicode/utf8.h"

namespace tf_ctc {
namespace {

using Text = std::string_view;

// No tag or label is longer, which also keeps the scan linear.
constexpr size_t kMostBytes = 200;
// Longer remarks in round brackets are prose, and so are longer labels.
constexpr int kMostWords = 4;
constexpr Text kDigits = "0123456789", kBlanks = " \t", kLineEnds = "\r\n";

constexpr std::pair<Text, Text> kBrackets[] = {
    {"[", "]"}, {"【", "】"}, {"［", "］"}, {"{", "}"},
    {"(", ")"}, {"（", "）"}, {"*", "*"}};
constexpr size_t kFirstProseBracket = 4;
// An LRC file of timed lyrics starts with such lines.
constexpr Text kLyricsHeaders[] = {
    "[al:",     "[ar:",     "[au:", "[by:", "[id:",   "[la:",
    "[length:", "[offset:", "[re:", "[ti:", "[tool:", "[ve:"};

bool StartsWith(Text text, Text start) {
  return text.substr(0, start.size()) == start;
}

// Counts the bytes at the start of `text` that are among `bytes`.
size_t Run(Text text, Text bytes) {
  return std::min(text.find_first_not_of(bytes), text.size());
}

Text Trimmed(Text text) {
  if (StartsWith(text, "\xef\xbb\xbf")) text.remove_prefix(3);
  text.remove_prefix(Run(text, kBlanks));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

bool EndsLine(Text rest) {
  rest.remove_prefix(Run(rest.substr(0, kMostBytes), kBlanks));
  return rest.empty() || kLineEnds.find(rest[0]) != Text::npos;
}

bool IsLetter(uint32_t code) {
  return !IsPunctuation(code) && !IsWhiteSpace(code) && !IsNumeral(code) &&
         !IsCombining(code);
}

// The functions that end in "Bytes" measure a start of the text, or give 0.
size_t TimeBytes(Text text) {
  text = text.substr(0, kMostBytes);
  size_t at = Run(text, kDigits);
  if (at == 0 || at > 3 || !StartsWith(text.substr(at), ":")) return 0;
  for (const Text marks : {":", ":", ".,:"}) {
    if (at == text.size() || marks.find(text[at]) == Text::npos) continue;
    if (const size_t digits = Run(text.substr(at + 1), kDigits))
      at += 1 + digits;
  }
  return at > 3 ? at : 0;
}

// This is a time, or two with a dash or an arrow between them.
size_t TimesBytes(Text text) {
  const size_t first = TimeBytes(text);
  if (first == 0) return 0;
  const size_t gap = Run(text.substr(first, 8), " ,->–");
  const size_t second = TimeBytes(text.substr(first + gap));
  return second ? first + gap + second : first;
}

bool HasFraction(Text line) {
  return line.substr(0, TimeBytes(line)).find_first_of(".,") != Text::npos;
}

// A cue's times have SubRip's arrow between them, or else fractions of a
// second and a short arrow or SBV's comma. Some tools write times before the
// words of the same line, and so only settings may follow.
bool IsTimingLine(Text line) {
  const size_t first = TimeBytes(line), both = TimesBytes(line);
  const Text gap = line.substr(first, both - first),
             settings = line.substr(both);
  return both > first &&
         (gap.find("-->") != Text::npos ||
          (HasFraction(line) &&
           (gap.find("->") != Text::npos || gap[0] == ','))) &&
         (settings.empty() ||
          settings.substr(0, settings.find(' ', 2)).find(':') != Text::npos);
}

// Only a few tags have words in them, so "a<b and c>d" has none.
bool IsTag(Text inside) {
  const Text name = inside.substr(0, inside.find_first_of(" \t."));
  return inside.find_first_of(kBlanks) == Text::npos || name == "v" ||
         name == "lang" || inside.back() == '/' ||
         inside.find("=\"") != Text::npos || inside.find("='") != Text::npos ||
         name == "font" || name == "FONT";
}

size_t MarkupBytes(Text text, bool in_subtitles) {
  text = text.substr(0, kMostBytes);
  if (text.size() < 3) return 0;
  const char next = text[1] | 32;
  if (text[0] == '<' && (text[1] == '/' || (next >= 'a' && next <= 'z') ||
                         TimeBytes(text.substr(1)))) {
    const size_t end = text.find_first_of("<>\r\n", 1);
    return end != Text::npos && text[end] == '>' &&
                   IsTag(text.substr(1, end - 1))
               ? end + 1
               : 0;
  }
  if (StartsWith(text, "{\\")) return text.find('}') + 1;
  if (!in_subtitles) return 0;
  if (StartsWith(text, "\\N")) return 2;
  const size_t end = text.substr(0, 9).find_first_of("; =");
  return text[0] == '&' && !StartsWith(text, "&amp;") && end != Text::npos &&
                 text[end] == ';'
             ? end + 1
             : 0;
}

size_t BracketedBytes(Text text, Annotation::Kind* kind) {
  text = text.substr(0, kMostBytes);
  for (size_t i = 0; i < std::size(kBrackets); ++i) {
    const auto [open, close] = kBrackets[i];
    if (!StartsWith(text, open)) continue;
    const size_t end = text.find(close, open.size());
    if (end == Text::npos) return 0;
    const Text inside = text.substr(open.size(), end - open.size());
    const bool is_time = !inside.empty() && TimesBytes(inside) == inside.size();
    const bool is_header =
        std::any_of(std::begin(kLyricsHeaders), std::end(kLyricsHeaders),
                    [&](Text x) { return StartsWith(text, x); });
    *kind = is_time || is_header ? Annotation::kStamp : Annotation::kTag;
    int letters = 0, words = 1;
    ForEachCharacter(inside, [&](Character x, Text) {
      letters += IsLetter(x.code);
      words += x.code == ' ' || (IsUnspacedScript(x.code) && letters % 2);
    });
    const bool is_prose =
        i >= kFirstProseBracket && (letters == 0 || words > kMostWords);
    if ((is_prose && !is_time) || inside.find("\n\n") != Text::npos ||
        inside.find("\n\r\n") != Text::npos)
      return 0;
    return end + close.size();
  }
  return 0;
}

// A label is a few names and numbers before a colon, or before a time that ends
// the line. Inside a line, it must look like no ordinary name.
size_t LabelBytes(Text text, bool starts_line, bool may_be_small) {
  const bool is_cut = text.size() > kMostBytes;
  text = text.substr(0, kMostBytes);
  int words = 1, unspaced = 0;
  bool starts_word = true, has_small = false, has_digit = false;
  for (size_t at = 0; at < text.size();) {
    const Text rest = text.substr(at);
    Annotation::Kind kind;
    if (const size_t size =
            at ? BracketedBytes(rest, &kind) + TimesBytes(rest) : 0) {
      at += size;
      const bool is_time = TimesBytes(rest) || kind == Annotation::kStamp;
      if (is_time && starts_line && EndsLine(text.substr(at)) &&
          !(is_cut && at == text.size()))
        return at;
      continue;
    }
    const auto [code, bytes, valid] = FirstCharacter(rest);
    at += bytes;
    if (code == U'：' ||
        (code == ':' && (at == text.size() ||
                         IsWhiteSpace(FirstCharacter(text.substr(at)).code))))
      return starts_line || !has_small || has_digit ? at : 0;
    if (IsWhiteSpace(code) && code != '\r' && code != '\n') {
      starts_word = true;
      continue;
    }
    if (IsWhiteSpace(code) ||
        (IsPunctuation(code) &&
         std::u32string_view(U"._-'’#").find(code) == Text::npos))
      return 0;
    const bool is_small = ToUpper(code) != code;
    if (starts_word && is_small && (at > bytes || !may_be_small)) return 0;
    words += starts_word && at > bytes;
    unspaced += IsUnspacedScript(code);
    if (words > kMostWords || unspaced > 2 * kMostWords) return 0;
    has_small |= is_small;
    has_digit |= IsNumeral(code);
    starts_word = false;
  }
  return 0;
}

// Scans running text, or the text of one cue.
void Scan(Text whole, size_t at, size_t end, bool in_subtitles,
          std::vector<Annotation>* found) {
  bool starts_line = true, follows_stop = true, follows_space = true;
  bool has_labels = false;
  while (at < end) {
    const Text rest = whole.substr(at, end - at);
    const auto [code, bytes, valid] = FirstCharacter(rest);
    Annotation::Kind kind = Annotation::kMarkup;
    size_t size = MarkupBytes(rest, in_subtitles);
    if (size == 0 && (size = BracketedBytes(rest, &kind)) && starts_line &&
        kind == Annotation::kTag && StartsWith(rest.substr(size), ":")) {
      kind = Annotation::kLabel;
      ++size;
    }
    if (size == 0 && follows_space && !in_subtitles && IsNumeral(code)) {
      const Text time = rest.substr(0, TimesBytes(rest));
      const bool has_seconds = std::count(time.begin(), time.end(), ':') > 1;
      const bool is_early = StartsWith(time, "0:") || StartsWith(time, "00:");
      // Anything else may be the time of day.
      const bool is_stamp = starts_line ? has_seconds || is_early ||
                                              EndsLine(rest.substr(time.size()))
                                        : has_seconds && time[0] == '0';
      const size_t digits = Run(rest.substr(0, 9), kDigits);
      kind = is_stamp && !time.empty() ? Annotation::kStamp : Annotation::kTag;
      size = starts_line || is_stamp ? time.size() : 0;
      if (starts_line && EndsLine(rest.substr(digits))) size = digits;
    }
    if (size == 0 && IsLetter(code) &&
        (starts_line || (follows_stop && follows_space))) {
      size = LabelBytes(rest, starts_line, follows_stop || has_labels);
      kind = Annotation::kLabel;
      has_labels |= size > 0;
    }
    if (size > 0) {
      found->push_back({uint32_t(at), uint32_t(at + size), kind});
      // What a speaker says may start like a label.
      if (kind == Annotation::kLabel) starts_line = follows_stop = false;
      at += size;
      continue;
    }
    at += bytes;
    follows_space = IsWhiteSpace(code);
    const bool is_text = IsLetter(code) || IsNumeral(code);
    starts_line = code == '\n' || code == '\r' || (starts_line && !is_text);
    follows_stop = IsSentenceStop(code) || (follows_stop && !is_text);
  }
}

std::vector<Text> LinesOf(Text text) {
  std::vector<Text> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of(kLineEnds), text.size());
    lines.push_back(Trimmed(text.substr(0, end)));
    text.remove_prefix(
        std::min(text.size(), end + 1 + (text.substr(end, 2) == "\r\n")));
  }
  return lines;
}

bool IsWebVtt(const std::vector<Text>& lines) {
  const auto first =
      std::find_if_not(lines.begin(), lines.end(), std::mem_fn(&Text::empty));
  return first != lines.end() && StartsWith(*first, "WEBVTT");
}

// The lines above the first cue are not aligned. So a text is a subtitle file
// only if they are a header, a cue's name, or few beside many exact times.
bool HasCues(const std::vector<Text>& lines) {
  const auto first = std::find_if(lines.begin(), lines.end(), IsTimingLine);
  if (first == lines.end()) return false;
  const auto above = std::count_if(lines.begin(), first, [](Text line) {
    return Run(line, kDigits) < line.size();
  });
  return above == 0 || IsWebVtt(lines) ||
         (HasFraction(*first) &&
          above < std::count_if(first, lines.end(), IsTimingLine));
}

}  // namespace

bool IsSentenceStop(uint32_t code) {
  return std::u32string_view(U".!?…。！？．｡؟۔।॥։።។။").find(code) != Text::npos;
}

Annotations::Annotations(std::string_view text) {
  const std::vector<Text> lines = LinesOf(text);
  if (!HasCues(lines)) {
    Scan(text, 0, text.size(), false, &all);
    return;
  }
  const auto is_timing = [&](size_t i) {
    return i < lines.size() && IsTimingLine(lines[i]);
  };
  const bool is_webvtt = IsWebVtt(lines);
  size_t cue_begin = 0, cue_end = 0;
  bool in_cue = false, has_name = false;
  for (size_t i = 0; i < lines.size(); ++i) {
    const Text line = lines[i];
    if (line.empty()) continue;
    const uint32_t begin = line.data() - text.data(), end = begin + line.size();
    const bool follows_blank = i == 0 || lines[i - 1].empty();
    const bool is_name = !is_timing(i) && is_timing(i + 1) &&
                         (follows_blank || Run(line, kDigits) == line.size());
    // WebVTT allows a line of spaces in a cue, and SubRip's readers an empty
    // one.
    const bool is_other_block =
        is_webvtt && follows_blank && (!in_cue || StartsWith(line, "NOTE"));
    if (is_name || (is_timing(i) && !has_name) || is_other_block ||
        block_starts.empty()) {
      Scan(text, cue_begin, cue_end, true, &all);
      cue_begin = cue_end;
      block_starts.push_back(begin);
      in_cue = false;
    }
    has_name = is_name;
    if (in_cue) {
      cue_end = end;
      continue;
    }
    all.push_back({begin, end, Annotation::kStamp});
    in_cue = is_timing(i);
    cue_begin = cue_end = end;
  }
  Scan(text, cue_begin, cue_end, true, &all);
}

}  // namespace tf_ctc
