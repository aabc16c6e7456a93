// The object behind tf_ctc_aligner, which both aligns texts and finds phrases.
#ifndef CC_CAPI_ALIGNER_H_
#define CC_CAPI_ALIGNER_H_

#include <optional>
#include <string>
#include <vector>

#include "cc/aligner/token_letters.h"
#include "cc/capi/entry_points.h"
#include "cc/spotter/token_forms.h"

struct tf_ctc_aligner : tf_ctc::capi::Object {
  std::optional<tf_ctc::aligner::TokenLetters> tokens;
  std::optional<tf_ctc::spotter::TokenForms> forms;
  tf_ctc::InputKind input_kind;
  std::vector<std::string> names;  // Python leaves these out.
};

#endif  // CC_CAPI_ALIGNER_H_
