// Fuzzes the CPU kernels' arguments. Either validation refuses them, or every
// kernel must run on them without crashing.

#include "cc/labels/greedy.h"
#include "cc/labels/label_search.h"
#include "cc/lattice/align.h"
#include "cc/lattice/loss.h"
#include "cc/tokenizer/segmenter.h"
#include "tests/native/batch.h"
#include "tests/native/fuzz/fuzz.h"

namespace tf_ctc::testing {
namespace {

// Returns values that are mostly in [0, limit] or just outside it, and
// occasionally any int64.
std::vector<int64_t> Indices(FuzzedDataProvider* input, int64_t count,
                             int limit) {
  std::vector<int64_t> values(count);
  for (int64_t& value : values) {
    value = input->ConsumeIntegralInRange(0, limit + 3);
    if (value == limit + 2) value = -1;
    if (value == limit + 3) value = input->ConsumeIntegral<int64_t>();
  }
  return values;
}

void RunLattice(const LossProblem& problem, int64_t width, int64_t budget) {
  const cpu::ThreadPool pool;
  const FrameLayout& layout = problem.values;
  const int64_t frames = layout.batch * layout.frames,
                spans = layout.batch * width;
  const int64_t real = SizeOf(AccumulatorOf(layout.dtype));
  std::vector<char> posteriors(frames * problem.slots * real),
      normalizers(2 * frames * real), output(layout.bytes());
  std::vector<double> losses(layout.batch), confidence(spans);

  const cpu::LossPlan plan(problem, pool, {false, budget});
  plan.Run(Saving::kForGradient, {posteriors.data(), normalizers.data()},
           HostWorkspace(plan.workspace_bytes()), losses.data());
  (void)StoreLosses(problem, losses.data(),
                    std::vector<double>(layout.batch).data());
  cpu::LossGradient(problem, {posteriors.data(), normalizers.data()}, nullptr,
                    pool, output.data());
  const cpu::LossPlan second(problem, pool, {true, budget});
  second.HessianProduct(normalizers.data(), nullptr, problem.values.data,
                        HostWorkspace(second.workspace_bytes_with_state()),
                        output.data());

  if (problem.options.input_kind == InputKind::kAuto) return;
  std::vector<int32_t> path(frames), start(spans), end(spans);
  const cpu::AlignPlan align(problem, pool, budget);
  align.Run(HostWorkspace(align.workspace_bytes()),
            {width, path.data(), start.data(), end.data(), confidence.data(),
             losses.data()});
}

void Run(FuzzedDataProvider* input) {
  const auto upto = [input](int limit) {
    return input->ConsumeIntegralInRange(0, limit);
  };
  const auto& targets = cpu::SupportedKernels();
  cpu::UseKernels(targets[upto(targets.size() - 1)]->name);
  const FrameLayout layout = {kDTypes[upto(3)], upto(2), upto(70),
                              upto(9) == 9 ? 130 : upto(9), upto(1) == 1};
  const int64_t width = upto(40), budget = upto(1) << 20;
  LossOptions options;
  options.blank_index = Indices(input, 1, layout.classes)[0];
  options.input_kind = static_cast<InputKind>(upto(3));
  options.on_infeasible = static_cast<OnInfeasible>(upto(5));
  options.merge_repeated = upto(3) < 3;
  options.collapse_repeated = upto(1);
  options.drop_trailing_blanks = upto(1);
  options.delay_penalty =
      upto(1) ? input->ConsumeFloatingPointInRange(-1.0, 101.0) : 0;
  BeamOptions beam = {upto(9), upto(3), static_cast<Normalize>(upto(2))};
  if (upto(1))
    beam.token_threshold = upto(9) - 1, beam.beam_threshold = upto(9);
  const int64_t rows = layout.batch + (upto(30) == 30);
  const auto labels = Indices(input, rows * width, layout.classes);
  const auto label_lengths = Indices(input, rows, width);
  const auto lengths =
      Indices(input, layout.batch + (upto(30) == 30), layout.frames);
  const auto view = [](const std::vector<int64_t>& x) {
    return IndexView(x.data(), x.size());
  };
  DenseLabels dense = {view(labels), rows, width, std::nullopt};
  if (upto(1)) dense.lengths = view(label_lengths);
  std::vector<int64_t> counts(rows);
  (void)SparseRowLengths(labels.data(), labels.size() / 2, rows, width,
                         counts.data());

  // The logits are ordinary numbers, with a few bytes overwritten at random.
  std::string values(layout.bytes(), 0);
  for (int64_t i = 0; i < layout.bytes() / SizeOf(layout.dtype); ++i) {
    StoreScalar(values.data(), layout.dtype, i, i * 7 % 11 / 4.0);
  }
  Edit(input, &values);
  values.resize(layout.bytes());
  std::vector<double> aligned(DivideUp(values.size(), 8));
  values.copy(reinterpret_cast<char*>(aligned.data()), values.size());

  LossProblem problem;
  if (!CheckLoss({layout, aligned.data()}, dense, view(lengths), options,
                 &problem)
           .ok())
    return;
  RunLattice(problem, width, budget);
  cpu::DecodeGreedy(problem, {}, {});
  if (CheckBeamOptions(beam).ok()) cpu::DecodeBeam(problem, beam, {});
}

void SegmentText(std::string_view text) {
  Pieces pieces = {{" ", " a", "a", "ab", "\xc3\xa9"}, {1, 2, 3, 4, 5}};
  pieces.unknown_id = text.size() % 2 ? 6 : -1;
  pieces.marks_first_word = text.size() % 4 < 2;
  EncodedLabels labels;
  (void)Segment(pieces, text, &labels);
}

}  // namespace
}  // namespace tf_ctc::testing

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzedDataProvider input(data, size);
  tf_ctc::testing::Run(&input);
  tf_ctc::testing::SegmentText(tf_ctc::BytesOf(data, size));
  return 0;
}
