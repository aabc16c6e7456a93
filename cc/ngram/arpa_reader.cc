#include "cc/ngram/arpa_reader.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "cc/unicode/utf8.h"
#include "cc/unicode/words.h"

namespace tf_ctc::ngram {
namespace {

constexpr size_t kLongestLine = 1 << 20;
constexpr std::string_view kUpperCaseMarks[] = {"", "<S>", "</S>"};

// Toolkits keep form feeds and vertical tabs inside words.
bool SeparatesFields(char c) { return c == ' ' || c == '\t' || c == '\r'; }

// Keeps a message short, and on one line.
std::string Quoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text.substr(0, 40)) {
    quoted += static_cast<unsigned char>(c) < ' ' ? '?' : c;
  }
  return ToValidUtf8(quoted) + (text.size() > 40 ? "...\"" : "\"");
}

template <class Integer>
bool ParseInteger(std::string_view text, Integer* value) {
  const char* const end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, *value);
  return result.ec == std::errc() && result.ptr == end;
}

bool IsInfinity(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c |= 0x20;
  return lower == "inf" || lower == "infinity";
}

// strtod follows the locale and is several times slower, and from_chars for
// floats is missing or slow in compilers that TensorFlow supports.
std::optional<double> ParseNumber(std::string_view text) {
  static constexpr double kTenths[] = {1,    1e-1, 1e-2, 1e-3, 1e-4,  1e-5,
                                       1e-6, 1e-7, 1e-8, 1e-9, 1e-10, 1e-11};
  const double sign = text[0] == '-' ? -1 : 1;
  if (text[0] == '-' || text[0] == '+') text.remove_prefix(1);
  uint64_t digits = 0;
  int64_t exponent = 0;
  bool has_digit = false;
  bool after_point = false;
  size_t i = 0;
  for (; i < text.size(); ++i) {
    if (const unsigned digit = text[i] - '0'; digit < 10) {
      const bool fits = digits < uint64_t{1} << 59;
      if (fits) digits = 10 * digits + digit;
      exponent += !fits - after_point;
      has_digit = true;
    } else if (text[i] == '.' && !after_point) {
      after_point = true;
    } else {
      break;
    }
  }
  if (!has_digit) {
    if (!IsInfinity(text)) return std::nullopt;
    return sign * std::numeric_limits<double>::infinity();
  }
  if (i < text.size()) {
    if ((text[i++] | 0x20) != 'e') return std::nullopt;
    if (i < text.size() && text[i] == '+') ++i;
    int32_t power;
    if (!ParseInteger(text.substr(i), &power)) return std::nullopt;
    exponent += power;
  }
  if (digits == 0) return 0;
  return sign * static_cast<int64_t>(digits) *
         (exponent <= 0 && exponent > -12 ? kTenths[-exponent]
                                          : std::pow(10.0, exponent));
}

}  // namespace

Status ArpaReader::Feed(std::string_view text) {
  while (!text.empty() && part_ != Part::kEnded) {
    const size_t end = std::min(text.find('\n'), text.size());
    if (unfinished_line_.size() + end > kLongestLine) {
      ++line_;
      return Error("it is longer than 1 MB; is this an ARPA file?");
    }
    if (end == text.size()) {
      unfinished_line_ += text;
      break;
    }
    if (unfinished_line_.empty()) {
      CTC_RETURN_IF_ERROR(ReadLine(text.substr(0, end)));
    } else {
      CTC_RETURN_IF_ERROR(ReadLine(unfinished_line_ += text.substr(0, end)));
      unfinished_line_.clear();
    }
    text.remove_prefix(end + 1);
  }
  return {};
}

Status ArpaReader::Finish(uint64_t* bytes) {
  if (!unfinished_line_.empty()) {
    // A line that is cut short fails in many ways, of which this is the cause.
    const Status status = ReadLine(unfinished_line_);
    if (!status.ok() && unfinished_line_.find("\\end\\") == 0) return status;
  }
  if (part_ == Part::kPreamble) {
    return Error("the file ends with no \\data\\ line; is it an ARPA file?");
  }
  if (part_ != Part::kEnded) {
    return Error("the file is truncated: it ends with no \\end\\ line");
  }
  return builder_.Plan(order_, bytes);
}

Status ArpaReader::ReadLine(std::string_view line) {
  ++line_;
  std::string_view fields[kMaxOrder + 2];
  int count = 0;
  ForEachWord<SeparatesFields>(line, [&](std::string_view field) {
    if (count < kMaxOrder + 2) fields[count] = field;
    ++count;
  });
  if (count == 0) return {};
  if (part_ == Part::kPreamble) return ReadPreamble(fields, count);
  if (fields[0][0] == '\\') return ReadHeading(fields[0]);
  return part_ == Part::kCounts ? ReadCount(line) : ReadNgram(fields, count);
}

Status ArpaReader::ReadPreamble(const std::string_view* fields, int count) {
  if (fields[0] == "iARPA" || fields[0] == "qARPA") {
    return Error("this is IRSTLM's ", fields[0],
                 " format, whose numbers are not probabilities; ",
                 fields[0] == "iARPA"
                     ? "convert it"
                     : "write the model from before its quantisation",
                 " with compile-lm --text=yes");
  }
  if (count == 4 && fields[0] == "#" && fields[1] == "tf_ctc_ops") {
    if (fields[2] == "vocabulary:") vocabulary_ += fields[3];
    if (fields[2] != "unit:") return {};
    unit_ = fields[3] == "word"        ? ModelUnit::kWord
            : fields[3] == "character" ? ModelUnit::kCharacter
            : fields[3] == "token"     ? ModelUnit::kToken
                                       : ModelUnit::kUnknown;
    if (unit_ == ModelUnit::kUnknown)
      return Error("there is no unit ", Quoted(fields[3]));
  }
  if (count > 1 || fields[0] != "\\data\\") return {};
  part_ = Part::kCounts;
  if (unit_ != ModelUnit::kUnknown)
    builder_.SetOrigin({unit_, 0, {}}, vocabulary_);
  return {};
}

Status ArpaReader::ReadCount(std::string_view line) {
  std::string joined;
  ForEachWord(line, [&](std::string_view field) { joined += field; });
  const size_t order = announced_.size() + 1;
  const std::string start = "ngram" + std::to_string(order) + "=";
  uint64_t count;
  if (joined.compare(0, start.size(), start) != 0 ||
      !ParseInteger(std::string_view(joined).substr(start.size()), &count)) {
    return Error("expected \"ngram ", order, "=COUNT\", but found ",
                 Quoted(line));
  }
  if (order > kMaxOrder) {
    return Error("the highest order supported is ", kMaxOrder);
  }
  announced_.push_back(count);
  return {};
}

Status ArpaReader::ReadHeading(std::string_view heading) {
  if (announced_.empty()) return Error("\\data\\ is followed by no count");
  if (order_ > 0 && seen_ != announced_[order_ - 1]) {
    return Error("the header counts ", announced_[order_ - 1], " ", order_,
                 "-grams, but their section has ", seen_);
  }
  if (order_ == 1 && seen_ == 0) return Error("the model has no words");
  if (order_ == 1) EndUnigrams();
  const auto rest = announced_.begin() + order_;
  if (heading == "\\end\\" && order_ > 0 &&
      std::all_of(rest, announced_.end(), [](uint64_t n) { return n == 0; })) {
    part_ = Part::kEnded;
    return {};
  }
  const std::string expected =
      rest == announced_.end() ? "\\end\\"
                               : "\\" + std::to_string(order_ + 1) + "-grams:";
  if (heading != expected) {
    return Error("by the header's counts ", expected, " comes next, not ",
                 Quoted(heading));
  }
  part_ = Part::kNgrams;
  ++order_;
  seen_ = 0;
  return {};
}

Status ArpaReader::ReadScore(std::string_view field, const char* name,
                             float* score) {
  const std::optional<double> value = ParseNumber(field);
  if (!value || *value > 1e4) {
    return Error("the ", name, " ", Quoted(field), " is not a valid number");
  }
  *score = std::max<double>(*value * kLn10, kLowestLogProb);
  return {};
}

Status ArpaReader::AddWord(std::string_view word, NgramScores scores) {
  for (const uint32_t mark : {kSentenceStart, kSentenceEnd}) {
    if (word != kUpperCaseMarks[mark]) continue;
    upper_case_[mark] = scores;
    return {};
  }
  const uint32_t number = builder_.AddWord(word, scores);
  if (number == kAbsent)
    return Error("the word ", Quoted(word), " is listed twice");
  if (number < kFirstPlainWord) ++listed_[number];
  return {};
}

void ArpaReader::EndUnigrams() {
  for (const uint32_t mark : {kSentenceStart, kSentenceEnd}) {
    const std::string_view name = kUpperCaseMarks[mark];
    if (!listed_[mark] || !upper_case_[mark])
      builder_.words().AddAlias(name, mark);
    if (upper_case_[mark]) builder_.AddWord(name, *upper_case_[mark]);
  }
}

Status ArpaReader::ReadNgram(const std::string_view* fields, int count) {
  if (count != order_ + 1 && count != order_ + 2) {
    return Error("a ", order_, "-gram has a probability, ", order_,
                 " word(s) and perhaps a backoff, but here are ", count,
                 " field(s)");
  }
  ++seen_;
  // The numbers are parsed while the words' entries arrive.
  uint64_t hashes[kMaxOrder];
  for (int i = 0; i < order_; ++i) {
    builder_.words().Prefetch(hashes[i] = HashBytes(fields[i + 1]));
  }
  NgramScores scores = {0, 0};
  CTC_RETURN_IF_ERROR(ReadScore(fields[0], "probability", &scores.log_prob));
  // Some toolkits round a probability of 1 to just above it.
  if (scores.log_prob > 1e-3) {
    return Error("the log10 probability ", Quoted(fields[0]), " is above 0");
  }
  scores.log_prob = std::min(scores.log_prob, 0.f);
  if (count == order_ + 2) {
    CTC_RETURN_IF_ERROR(
        ReadScore(fields[order_ + 1], "backoff", &scores.backoff));
  }
  if (order_ == 1) return AddWord(fields[1], scores);
  uint32_t words[kMaxOrder];
  for (int i = 0; i < order_; ++i) {
    words[i] = builder_.words().Find(hashes[i]);
    if (words[i] == kAbsent) {
      return Error("the word ", Quoted(fields[i + 1]),
                   " is not among the 1-grams");
    }
  }
  if (listed_[kUnknownWord] > 1 &&
      std::count(words, words + order_, kUnknownWord) > 0 &&
      !keys_with_unknown_.insert(KeyOf(words, order_)).second) {
    return {};
  }
  builder_.AddNgram(words, order_, scores);
  return {};
}

}  // namespace tf_ctc::ngram
