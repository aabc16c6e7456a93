// The options and results of the decoders.
#ifndef CC_CORE_DECODING_H_
#define CC_CORE_DECODING_H_

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "cc/core/status.h"

namespace tf_ctc {

inline constexpr int64_t kMaxBeamWidth = 65536;
inline constexpr int64_t kMaxTopPaths = 4096;

inline constexpr double kImpossible = -std::numeric_limits<double>::infinity();

// A prefix's place is its index in the beam, best first.
inline constexpr int32_t kNoPlace = -1;

// What is subtracted from each frame to make its scores.
enum class Normalize { kSoftmax, kMax, kNone };

struct GreedyOptions {
  Normalize normalize = Normalize::kNone;
  bool merge_repeated = true;
};

struct BeamOptions {
  int64_t beam_width = 100;
  int64_t top_paths = 1;
  Normalize normalize = Normalize::kSoftmax;
  // The search skips classes more than `token_threshold` below the frame's best
  // class, and drops prefixes more than `beam_threshold` below the best prefix.
  // Both are in nats.
  double token_threshold = std::numeric_limits<double>::infinity();
  double beam_threshold = std::numeric_limits<double>::infinity();
  bool merge_repeated = false;  // Collapses repeats in the finished output.
};

Status ParseNormalize(std::string_view name, Normalize* normalize);
Status CheckBeamOptions(const BeamOptions& options);

struct Hypothesis {
  void MergeRepeated() {
    labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
  }

  std::vector<int32_t> labels;
  double score = kImpossible;
};

}  // namespace tf_ctc

#endif  // CC_CORE_DECODING_H_
