#include "cc/transcript/structure.h"

#include <algorithm>
#include <string>
#include <utility>

namespace tf_ctc {
namespace {

using Text = std::string_view;

constexpr size_t kMostBytes = 1000;

// How files start, in small letters. In a pattern, "9" stands for some digits,
// a space for any white space or none, "_" for some white space, "@" for a
// word, and "*" for any text. A "~" at the end stands for the start of a word,
// but not of a number. The first pattern that matches counts.
constexpr std::pair<Text, Text> kFormats[] = {
    {"*[script info]", "ASS"},
    {"[v4+ styles]", "ASS"},
    {"[events] format:", "ASS"},
    {"dialogue: 9,9:9:9.9,", "ASS"},
    {"<sami", "SAMI"},
    {"<*w3.org/ns/ttml", "TTML"},
    {"<tt_xmlns", "TTML"},
    {"<?xml", "XML"},
    {"<transcript>", "XML"},
    {"<!doctype", "HTML"},
    {"<html", "HTML"},
    {"{9}{9}", "MicroDVD"},
    {"[9][9]*\n[9][9]", "MPL2"},
    {"9:9:9:~", "TMPlayer"},
    {"[information]", "SubViewer"},
    {"{\\rtf", "RTF"},
    {"{ \"", "JSON"},
    {"[ { \"", "JSON"},
    {"[ \"", "JSON"},
    {"file type = \"ootextfile", "TextGrid"},
    {"scenarist_scc", "SCC"},
    {"start\tend\t", "TSV"},
    {"start,end,", "CSV"},
    {"@_@_9.9_9.9_@*\n@_@_9.9_9.9_", "CTM"},
    {"@_@_@_9.9_9.9_@*\n@_@_@_9.9_9.9_", "STM"},
};

bool IsSpace(unsigned char byte) { return byte <= ' '; }
bool IsWord(unsigned char byte) { return byte > ' '; }
bool IsDigit(unsigned char byte) { return byte >= '0' && byte <= '9'; }

bool StartsLike(Text text, Text pattern) {
  for (; !pattern.empty(); pattern.remove_prefix(1)) {
    const char wanted = pattern[0];
    if (wanted == '*') {
      while (!text.empty() && !StartsLike(text, pattern.substr(1)))
        text.remove_prefix(1);
      return !text.empty();
    }
    if (wanted == '~')
      return !text.empty() && IsWord(text[0]) && !IsDigit(text[0]);
    size_t size = !text.empty() && text[0] == wanted;
    if (!(size && wanted == '_') && Text("9 _@").find(wanted) != Text::npos) {
      const auto fits = wanted == '9'   ? IsDigit
                        : wanted == '@' ? IsWord
                                        : IsSpace;
      size = std::find_if_not(text.begin(), text.end(), fits) - text.begin();
    }
    if (size == 0 && wanted != ' ') return false;
    text.remove_prefix(size);
  }
  return true;
}

}  // namespace

Text OtherFormatOf(Text text) {
  if (text.substr(0, 3) == "\xef\xbb\xbf") text.remove_prefix(3);
  text.remove_prefix(std::find_if(text.begin(), text.end(), IsWord) -
                     text.begin());
  std::string start(text.substr(0, kMostBytes));
  for (char& byte : start) byte += (byte >= 'A' && byte <= 'Z') * ('a' - 'A');
  for (const auto& [pattern, name] : kFormats) {
    if (StartsLike(start, pattern)) return name;
  }
  return {};
}

}  // namespace tf_ctc
