#include "cc/ops/search.h"

#include "cc/cuda/decoders.h"
#include "cc/labels/greedy.h"
#include "cc/labels/label_search.h"

namespace tf_ctc::ops {

Status Decode(const Device& device, const Emissions& emissions,
              const GreedyOptions& options, std::vector<Hypothesis>* results) {
  if constexpr (kWithCuda) {
    if (device.stream) {
      return device.WithWorkspace(cuda::GreedyWorkspaceBytes(emissions.values),
                                  [&](Workspace workspace) {
                                    return cuda::DecodeGreedy(
                                        emissions, options, workspace,
                                        *device.stream, results);
                                  });
    }
  }
  *results = cpu::DecodeGreedy(emissions, options, device.pool);
  return {};
}

Status Decode(const Device& device, const Emissions& emissions,
              const BeamOptions& options, std::vector<Hypothesis>* results) {
  if constexpr (kWithCuda) {
    if (device.stream && options.beam_width <= cuda::kMaxDeviceBeamWidth) {
      return device.WithWorkspace(
          cuda::BeamWorkspaceBytes(emissions.values, options),
          [&](Workspace workspace) {
            return cuda::DecodeBeam(emissions, options, workspace,
                                    *device.stream, results);
          });
    }
    if (device.stream) {
      // A wider beam does not fit in shared memory, so the CPU takes over.
      std::vector<char> copy(emissions.values.bytes());
      CTC_RETURN_IF_ERROR(cuda::CopyAndWait(copy.data(), emissions.values.data,
                                            copy.size(), *device.stream));
      Emissions on_host = emissions;
      on_host.values.data = copy.data();
      *results = cpu::DecodeBeam(on_host, options, device.pool);
      return {};
    }
  }
  *results = cpu::DecodeBeam(emissions, options, device.pool);
  return {};
}

}  // namespace tf_ctc::ops
