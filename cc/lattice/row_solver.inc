// Computes one row's loss and posteriors, on one thread or on a team of threads
// that share the row.
//
// One thread sweeps alpha forward, leaving a checkpoint at each block. It then
// goes back block by block, recomputing alpha and sweeping beta. A team first
// sweeps alpha and beta at the same time, with checkpoints for both, and then
// works on the blocks in parallel. Each state goes through the same operations
// either way, so the results have the same bits. Pruning needs alpha before
// beta, so a team that prunes shares only the reading of the emissions.
//
// target.inc compiles this file once per instruction set. It needs vector.inc,
// scaled.inc, dual.inc, row_layout.inc, row_emissions.inc and row_sweeps.inc.

template <class Real, template <class> class Number>
class RowSolver {
 public:
  RowSolver(const RowTask& task, Arena arena)
      : task_(task), problem_(*task.problem), row_(task.shape, &arena) {}

  std::optional<double> Solve() {
    const int64_t frames = row_.shape.frames;
    const double delay = problem_.options.delay_penalty;
    if (kSingle && frames * (1 + delay * row_.shape.labels) > kExactExponent)
      return std::nullopt;
    if (frames == 0) {
      return WithoutGradient(row_.shape.labels == 0 ? 0 : kInfinity<double>);
    }
    row_.MapLabels(problem_.labels.row(task_.row), problem_.blank,
                   problem_.options.merge_repeated);
    ReadEmissions();
    // The table's emissions are not normalised. This is the log of the factor
    // by which that inflates the probability of every path.
    const double normalizer =
        row_.LogNormalizer(-(task_.kind == InputKind::kLogProbs));
    if (std::isnan(normalizer)) return WithoutGradient(normalizer);
    if (problem_.FramesNeeded(task_.row) > frames) {
      return WithoutGradient(kInfinity<double>);
    }

    if (row_.shape.delayed) FillDelayFactors();
    SweepToCheckpoints();
    const double exponent = likelihood_.exponent[0];
    if (IsZeroExponent(exponent)) return WithoutGradient(kInfinity<double>);
    if (kSingle && std::abs(exponent) > kExactExponent) return std::nullopt;
    if (saving()) {
      SavePosteriors();
      Finish(frames, 0);
    }
    const double loss = normalizer - exponent * kLn2 -
                        std::log(double{likelihood_.mantissa[0]});
    return IsNeverNegative(task_.kind, problem_.options) ? std::max(0.0, loss)
                                                         : loss;
  }

 private:
  using Value = Number<Vec<Real>>;
  using Sweeps = RowSweeps<Real, Number>;
  static constexpr bool kSingle = sizeof(Real) == 4;

  // The exponent of any state that affects the result is bounded, roughly, by
  // the likelihood's exponent, the frame count and the sum of the delay
  // factors' exponents. While those are below this limit, float holds every
  // such exponent exactly. Otherwise the row is solved again in float64.
  static constexpr int64_t kExactExponent = 1 << 20;

  bool saving() const { return task_.saving != Saving::kNothing; }
  bool in_team() const { return row_.shape.team > 1; }
  bool shares_sweeps() const {
    return in_team() && saving() && !Sweeps::Prunes(task_);
  }

  void ReadEmissions() {
    if (!in_team()) return ReadTiles(0, row_.tiles, 0);
    ParallelFor(*task_.pool, row_.shape.team, row_.blocks,
                [this](int64_t block, int worker) {
                  ReadTiles(row_.FirstTile(block), row_.FirstTile(block + 1),
                            worker);
                });
  }

  void ReadTiles(int64_t first, int64_t last, int worker) {
    RowEmissions<Real> emissions(problem_, task_.row, task_.next_row,
                                 task_.kind, row_,
                                 row_.ScratchOf(worker).frames);
    for (int64_t tile = first; tile < last; ++tile) {
      emissions.Fill(tile, row_.TableOf(tile));
      if constexpr (kIsDual<Value>)
        emissions.AddTangents(tile, task_.direction, row_.TableOf(tile));
    }
  }

  void FillDelayFactors() {
    const int64_t frames = row_.shape.frames;
    for (int64_t t = 0; t <= frames; ++t) {
      const double power =
          problem_.options.delay_penalty * (frames / 2 - t) / kLn2;
      const double exponent = std::rint(power);
      row_.delay_factors[t] = {Real(std::exp2(power - exponent)),
                               Real(exponent)};
    }
  }

  static void CopyStates(const States<Value>* source, States<Value>* target,
                         Band band) {
    std::memcpy(target + band.begin, source + band.begin,
                band.size() * sizeof(States<Value>));
  }

  States<Value>* AlphaCheckpoint(int64_t block) const {
    return row_.alpha_checkpoints + block * row_.vectors;
  }
  States<Value>* BetaCheckpoint(int64_t block) const {
    return row_.beta_checkpoints + block * row_.vectors;
  }

  void SweepToCheckpoints() {
    if (!shares_sweeps()) return SweepAlpha(0);
    ParallelFor(*task_.pool, 2, 2, [this](int64_t sweep, int worker) {
      sweep == 0 ? SweepAlpha(worker) : SweepBeta(worker);
    });
  }

  // Without a team, the last block is kept at once, so it is never recomputed.
  void SweepAlpha(int worker) {
    Sweeps sweeps(task_, row_, worker);
    sweeps.StartAlpha();
    if (saving() && !shares_sweeps()) sweeps.StartBeta();
    for (int64_t block = 0; block < row_.blocks; ++block) {
      if (saving() && !shares_sweeps() && block == row_.blocks - 1) {
        sweeps.ForwardAndKeep(block);
        break;
      }
      if (saving())
        CopyStates(sweeps.alpha(), AlphaCheckpoint(block), {0, row_.vectors});
      sweeps.Forward(block);
    }
    likelihood_ = sweeps.Likelihood();
    if (!shares_sweeps()) alone_.emplace(sweeps);
  }

  void SweepBeta(int worker) {
    Sweeps sweeps(task_, row_, worker);
    sweeps.StartBeta();
    for (int64_t block = row_.blocks; block-- > 0;) {
      CopyStates(sweeps.beta(), BetaCheckpoint(block), {0, row_.vectors});
      if (block > 0) sweeps.Backward(block);
    }
  }

  void SavePosteriors() {
    if (shares_sweeps()) {
      ParallelFor(
          *task_.pool, row_.shape.team, row_.blocks,
          [this](int64_t block, int worker) { SaveAny(block, worker); });
      return;
    }
    alone_->Posteriors(row_.blocks - 1, likelihood_);
    for (int64_t block = row_.blocks - 1; block-- > 0;)
      SaveNext(&*alone_, block);
  }

  void SaveAny(int64_t block, int worker) const {
    Sweeps sweeps(task_, row_, worker);
    CopyStates(BetaCheckpoint(block), sweeps.beta(), {0, row_.vectors});
    SaveNext(&sweeps, block);
  }

  // Recomputes the block's alpha and saves its posteriors. `sweeps` must hold
  // beta at the block's end.
  void SaveNext(Sweeps* sweeps, int64_t block) const {
    CopyStates(AlphaCheckpoint(block), sweeps->alpha(),
               sweeps->NeededOf(block));
    sweeps->ForwardAndKeep(block);
    sweeps->Posteriors(block, likelihood_);
  }

  double WithoutGradient(double loss) const {
    if (saving()) Finish(0, std::isnan(loss) ? row_.shape.frames : 0);
    return loss;
  }

  // Saves the normalizers of the first `solved` frames, sets the sums of the
  // first `bad` frames to NaN, and clears the rest of the row's saved state.
  void Finish(int64_t solved, int64_t bad) const {
    if (AccumulatorOf(problem_.values.dtype) == kDTypeOf<Real>) {
      FinishAs<Real>(solved, bad);
    } else {
      FinishAs<float>(solved, bad);
    }
  }

  template <class Saved>
  void FinishAs(int64_t solved, int64_t bad) const {
    const int64_t frames = problem_.values.frames;
    const int64_t slots = problem_.slots;
    Saved* peaks =
        static_cast<Saved*>(task_.saved.normalizers) + task_.row * 2 * frames;
    Saved* sums = peaks + frames;
    Saved* posteriors = static_cast<Saved*>(task_.saved.posteriors) +
                        task_.row * frames * slots;
    std::copy_n(reinterpret_cast<const Real*>(row_.peaks), solved, peaks);
    if (problem_.options.input_kind == InputKind::kAuto &&
        task_.kind == InputKind::kProbs)
      std::fill_n(peaks, solved, kInfinity<Saved>);
    std::copy_n(reinterpret_cast<const Real*>(row_.sums), solved, sums);
    std::fill(peaks + solved, peaks + frames, 0);
    std::fill(sums + solved, sums + frames, 0);
    std::fill_n(sums, bad, kNaN<Saved>);
    std::fill(posteriors + solved * slots, posteriors + frames * slots, 0);
  }

  const RowTask& task_;
  const LossProblem& problem_;
  Row<Real, Number> row_;
  Value likelihood_;
  // The sweeps of a single thread, between their two directions.
  std::optional<Sweeps> alone_;
};

template <class Real, template <class> class Number>
std::optional<double> SolveRow(const RowTask& task) {
  // A row without frames is given no workspace.
  const Workspace workspace =
      task.shape.frames > 0 ? task.workspace : Workspace();
  return RowSolver<Real, Number>(task, Arena(workspace)).Solve();
}
