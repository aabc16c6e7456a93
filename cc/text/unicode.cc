#include "cc/text/unicode.h"

#include <algorithm>

#include "cc/text/utf8.h"

namespace tf_ctc {
namespace {

struct Run {
  uint32_t first, last;
};

// Every `stride`th character of the run has its other case `shift` away.
struct CaseRun {
  uint32_t first, last, stride;
  int32_t shift;
};

#include "cc/text/unicode_table.inc"

template <class R, size_t kCount>
const R* Find(const R (&runs)[kCount], uint32_t code) {
  const R* run = std::partition_point(
      runs, runs + kCount, [code](const R& r) { return r.last < code; });
  return run < runs + kCount && run->first <= code ? run : nullptr;
}

uint32_t Shifted(const CaseRun* run, uint32_t code) {
  return run && (code - run->first) % run->stride == 0 ? code + run->shift
                                                       : code;
}

}  // namespace

uint32_t ToLower(uint32_t code) {
  if (code < 0x80) return code - 'A' < 26 ? code + 32 : code;
  return Shifted(Find(kToLower, code), code);
}

uint32_t ToUpper(uint32_t code) {
  if (code < 0x80) return code - 'a' < 26 ? code - 32 : code;
  return Shifted(Find(kToUpper, code), code);
}

std::string ChangeCase(std::string_view text, uint32_t (*change)(uint32_t)) {
  std::string changed;
  ForEachCharacter(text, [&](Character character, std::string_view bytes) {
    if (character.valid) {
      AppendCharacter(change(character.code), &changed);
    } else {
      changed += bytes;
    }
  });
  return changed;
}

bool IsMark(uint32_t code) {
  return (code | 32) - 'a' >= 26 && Find(kMarks, code);
}

}  // namespace tf_ctc
