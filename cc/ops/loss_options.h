// The loss's options as attributes of TensorFlow ops and of XLA custom calls.
#ifndef CC_OPS_LOSS_OPTIONS_H_
#define CC_OPS_LOSS_OPTIONS_H_

#include <string>
#include <type_traits>

#include "cc/core/loss_problem.h"

// Each list calls OPTION(field of LossOptions, attribute's type and default).
// The op definitions and ReadLossOptions are both made from these lists, so a
// new option needs only its field and a line here.

// Every op on the lattice has these.
#define CTC_LATTICE_OPTIONS(OPTION) \
  OPTION(blank_index, "int = 0")    \
  OPTION(input_kind, "{'logits', 'log_probs', 'probs', 'auto'} = 'logits'")

// The loss and its derivatives have these as well.
#define CTC_LOSS_OPTIONS(OPTION)                                           \
  OPTION(on_infeasible,                                                    \
         "{'inf', 'zero', 'error', 'error_if_longer', 'warn', 'warn_inf'}" \
         " = 'inf'")                                                       \
  OPTION(norm_by_times, "bool = false")                                    \
  OPTION(merge_repeated, "bool = true")                                    \
  OPTION(collapse_repeated, "bool = false")                                \
  OPTION(drop_trailing_blanks, "bool = false")                             \
  OPTION(delay_penalty, "float = 0")

namespace tf_ctc::ops {
namespace internal {

template <class Source, class Value>
Status ReadOption(const Source& source, const char* name, Value* value) {
  if constexpr (std::is_enum_v<Value>) {
    std::string word;
    return source(name, &word) ? Parse(word, value) : Status();
  } else if constexpr (std::is_floating_point_v<Value>) {
    if (float narrow; source(name, &narrow)) *value = narrow;
  } else {
    source(name, value);
  }
  return {};
}

}  // namespace internal

// `source(name, &value)` reads a bool, int64_t, float or std::string, and
// returns false if there is no such attribute. That option keeps its default.
template <class Source>
Status ReadLossOptions(const Source& source, LossOptions* options) {
#define CTC_READ_OPTION(name, definition) \
  CTC_RETURN_IF_ERROR(internal::ReadOption(source, #name, &options->name));
  CTC_LATTICE_OPTIONS(CTC_READ_OPTION)
  CTC_LOSS_OPTIONS(CTC_READ_OPTION)
#undef CTC_READ_OPTION
  return CheckLossOptions(*options);
}

}  // namespace tf_ctc::ops

#endif  // CC_OPS_LOSS_OPTIONS_H_
