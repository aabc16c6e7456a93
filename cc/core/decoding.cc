#include "cc/core/decoding.h"

#include "cc/core/choice.h"

namespace tf_ctc {
namespace {

Status CheckCount(const char* name, int64_t value, int64_t limit) {
  if (value >= 1 && value <= limit) return {};
  return InvalidArgument(name, " is ", value, ", but must be between 1 and ",
                         limit);
}

Status CheckThreshold(const char* name, double value) {
  if (value >= 0) return {};
  return InvalidArgument(name, " is ", value, ", but must be at least 0");
}

}  // namespace

Status ParseNormalize(std::string_view name, Normalize* normalize) {
  return ParseChoice("normalize", name, {"softmax", "max", "none"}, normalize);
}

Status CheckBeamOptions(const BeamOptions& options) {
  CTC_RETURN_IF_ERROR(
      CheckCount("beam_width", options.beam_width, kMaxBeamWidth));
  CTC_RETURN_IF_ERROR(CheckCount("top_paths", options.top_paths, kMaxTopPaths));
  if (options.top_paths > options.beam_width) {
    return InvalidArgument("requested more paths than the beam width: ",
                           options.top_paths, " > ", options.beam_width);
  }
  CTC_RETURN_IF_ERROR(
      CheckThreshold("token_threshold", options.token_threshold));
  return CheckThreshold("beam_threshold", options.beam_threshold);
}

}  // namespace tf_ctc
