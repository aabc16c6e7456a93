// Checks of the CUDA kernels, for the emulator and for a real GPU alike.
#ifndef TESTS_NATIVE_CUDA_CHECKS_H_
#define TESTS_NATIVE_CUDA_CHECKS_H_

#include <cuda_runtime.h>

#include "cc/cuda/align.h"
#include "cc/cuda/decoders.h"
#include "cc/cuda/loss.h"
#include "tests/native/batch.h"

namespace tf_ctc::testing {

// Device memory that starts with every bit set. That is a NaN, which exposes
// any value that is read before it is written.
class DeviceBuffer {
 public:
  explicit DeviceBuffer(int64_t bytes) : bytes_(bytes) {
    CHECK(cudaMalloc(&data_, std::max<int64_t>(bytes, 1)) == cudaSuccess);
    CHECK(cudaMemset(data_, -1, bytes) == cudaSuccess);
  }
  template <class T>
  explicit DeviceBuffer(const std::vector<T>& host)
      : DeviceBuffer(host.size() * sizeof(T)) {
    CHECK(cuda::CopyAndWait(data_, host.data(), bytes_, nullptr).ok());
  }
  DeviceBuffer(const DeviceBuffer&) = delete;
  ~DeviceBuffer() { CHECK(cudaFree(data_) == cudaSuccess); }

  void* data() const { return data_; }
  Workspace whole() const { return {data_, bytes_}; }
  IndexView indices() const {
    return {static_cast<const int32_t*>(data_), bytes_ / 4};
  }

  template <class T = char>
  std::vector<T> Read() const {
    std::vector<T> host(bytes_ / sizeof(T));
    CHECK(cuda::CopyAndWait(host.data(), data_, bytes_, nullptr).ok());
    return host;
  }

 private:
  int64_t bytes_;
  void* data_ = nullptr;
};

// A batch on the device. Its labels and lengths have not been checked on the
// host, as is the case under XLA.
struct DeviceBatch {
  explicit DeviceBatch(const Batch& batch)
      : logits(batch.values),
        labels(batch.labels),
        label_lengths(batch.label_lengths),
        lengths(batch.lengths),
        inputs{{batch.layout, logits.data()},
               {labels.indices(), batch.layout.batch, batch.width,
                label_lengths.indices()},
               lengths.indices(),
               batch.options} {}

  const DeviceBuffer logits, labels, label_lengths, lengths;
  const LossInputs inputs;
};

inline AlignResult RunCudaAlign(const Batch& batch,
                                cuda::AlignLimits limits = {}) {
  const DeviceBatch device(batch);
  const int64_t rows = batch.layout.batch, count = rows * batch.width;
  const DeviceBuffer path(4 * rows * batch.layout.frames), spans(8 * count),
      confidence(8 * count), log_probs(8 * rows);
  const DeviceBuffer workspace(
      cuda::AlignWorkspaceBytes(device.inputs, limits));
  auto* starts = static_cast<int32_t*>(spans.data());
  CHECK(cuda::Align(device.inputs,
                    {batch.width, static_cast<int32_t*>(path.data()), starts,
                     starts + count, confidence.data(), log_probs.data()},
                    workspace.whole(), nullptr, limits)
            .ok());
  return {path.Read<int32_t>(), spans.Read<int32_t>(), log_probs.Read()};
}

inline void CheckCudaAlign(const Batch& batch) {
  const AlignResult result = RunCudaAlign(batch);
  CheckAlignResult(batch, result);
  CHECK(RunCudaAlign(batch, {0, 64, 0}) == result);
}

inline LossResult RunCudaLoss(const Batch& batch,
                              cuda::LatticeLimits limits = {}) {
  const FrameLayout& layout = batch.layout;
  const DeviceBatch device(batch);
  const LossInputs& inputs = device.inputs;
  const int64_t bytes =
      layout.batch * layout.frames * SizeOf(AccumulatorOf(layout.dtype));
  const DeviceBuffer posteriors(bytes * SlotCount(layout.classes, batch.width)),
      normalizers(bytes * 2);
  const DeviceBuffer losses(layout.batch * SizeOf(layout.dtype)),
      gradient(layout.bytes());
  const DeviceBuffer workspace(
      cuda::LossWorkspaceBytes(inputs, Saving::kForGradient, limits));
  CHECK(cuda::Loss(inputs, Saving::kForGradient,
                   {posteriors.data(), normalizers.data()}, losses.data(),
                   workspace.whole(), nullptr, limits)
            .ok());
  CHECK(cuda::LossGradient(inputs, {posteriors.data(), normalizers.data()},
                           nullptr, gradient.data(), nullptr)
            .ok());
  LossResult result = {{}, gradient.Read()};
  const std::vector<char> host = losses.Read();
  for (int row = 0; row < layout.batch; ++row)
    result.losses.push_back(LoadScalar(host.data(), layout.dtype, row));
  return result;
}

// Both forms must give the same bits, with or without groups and segments.
inline void CheckCudaLoss(const Batch& batch) {
  const LossResult result = RunCudaLoss(batch);
  CheckLossResult(batch, result);
  CHECK(RunCudaLoss(batch, {/*bytes=*/0}) == result);
  CHECK(RunCudaLoss(batch, {/*bytes=*/1 << 18, /*has_fast_form=*/false}) ==
        result);
}

inline void CheckCudaDecoders(const Batch& batch, int width,
                              double token_threshold = INFINITY) {
  const DeviceBuffer values(batch.values);
  Emissions emissions = batch.Problem();
  emissions.values.data = values.data();
  BeamOptions options;
  options.beam_width = options.top_paths = width;
  options.token_threshold = token_threshold;
  const DeviceBuffer first(cuda::GreedyWorkspaceBytes(batch.layout));
  const DeviceBuffer second(cuda::BeamWorkspaceBytes(batch.layout, options));
  std::vector<Hypothesis> greedy, beam;
  CHECK(cuda::DecodeGreedy(emissions, {Normalize::kNone, false}, first.whole(),
                           nullptr, &greedy)
            .ok());
  CHECK(cuda::DecodeBeam(emissions, options, second.whole(), nullptr, &beam)
            .ok());
  CheckDecoded(batch, options, greedy, beam);
}

// Under kAuto, each row must get the bits that it gets when its kind is named.
inline void CheckAutomaticKind(DType dtype, int classes) {
  Batch batch(9, dtype, 3, 40, 6, classes);
  batch.lengths = {40, 30, 20};
  for (int row = 0; row < 3; ++row) {
    for (int t = 0; t < 40; ++t) {
      // Row 2 looks like probabilities until its last frame.
      const bool is_distribution = row == 1 || (row == 2 && t != 19);
      for (int c = 0; c < classes; ++c) {
        const double value = 1 + (c + t) % classes;
        batch.Set(row, t, c,
                  2 * value / (is_distribution ? classes * (classes + 1) : 7));
      }
    }
  }
  const auto run = [&](InputKind kind) {
    batch.options.input_kind = kind;
    return RunCudaLoss(batch);
  };
  const LossResult found = run(InputKind::kAuto);
  for (int row = 0; row < 3; ++row) {
    const LossResult named =
        run(row == 1 ? InputKind::kProbs : InputKind::kLogits);
    CHECK(found.losses[row] == named.losses[row]);
    for (int t = 0; t < 40; ++t) {
      for (int c = 0; c < classes; ++c) {
        CHECK(batch.Get(found.gradient, row, t, c) ==
              batch.Get(named.gradient, row, t, c));
      }
    }
  }
}

inline void CheckBadRowsAreNaN() {
  Batch batch(1, DType::kFloat32, 6, 30, 5, 40);
  batch.labels[0] = 40;
  batch.label_lengths[1] = 6;
  batch.label_lengths[2] = -1;
  batch.lengths[3] = 1 << 30;
  batch.lengths[4] = -1;
  const LossResult result = RunCudaLoss(batch);
  for (int row = 0; row < 6; ++row)
    CHECK(std::isnan(result.losses[row]) == (row < 5));
  CHECK(std::isnan(batch.Get(result.gradient, 0, 0, 0)));
  const std::vector<char> log_probs = RunCudaAlign(batch).log_probs;
  for (int row = 0; row < 6; ++row) {
    CHECK(std::isnan(LoadScalar(log_probs.data(), DType::kFloat32, row)) ==
          (row < 5));
  }
}

// These inputs are small, but they reach every kernel and every barrier.
inline void CheckEveryKernel() {
  CheckCudaLoss(Batch(2, DType::kFloat32, 2, 170, 140, 200));
  CheckCudaLoss(Batch(3, DType::kFloat32, 3, 60, 40, 9));
  CheckCudaAlign(Batch(6, DType::kFloat32, 2, 330, 290, 30));
  CheckCudaDecoders(Batch(4, DType::kFloat32, 2, 12, 0, 30), 40);
  CheckCudaDecoders(Batch(7, DType::kFloat32, 2, 30, 0, 70), 12);
  Batch speech(5, DType::kFloat32, 4, 60, 0, 5, 1);
  for (int row = 0; row < 4; ++row) {
    for (int t = row; t < speech.lengths[row]; t += 3)
      speech.Set(row, t, speech.options.blank_index, 20);
  }
  CheckCudaDecoders(speech, 70, 5);
}

}  // namespace tf_ctc::testing

#endif  // TESTS_NATIVE_CUDA_CHECKS_H_
