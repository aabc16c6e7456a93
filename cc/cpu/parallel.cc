#include "cc/cpu/parallel.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <numeric>
#include <thread>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace tf_ctc::cpu {
namespace {

constexpr double kCyclesPerWorker = 100'000;
// The caller spins this long before it sleeps, because the last task usually
// ends sooner than a sleeping thread would wake.
constexpr std::chrono::microseconds kSpinTime{200};

class ScopedFlushSubnormals {
 public:
  ScopedFlushSubnormals() : saved_(Get()) { Set(saved_ | kFlushBits); }
  ~ScopedFlushSubnormals() { Set(saved_); }

 private:
#if defined(__x86_64__)
  static constexpr uint64_t kFlushBits = 0x8040;  // MXCSR.FTZ and MXCSR.DAZ
  static uint64_t Get() { return _mm_getcsr(); }
  static void Set(uint64_t mode) { _mm_setcsr(mode); }
#elif defined(__aarch64__)
  static constexpr uint64_t kFlushBits = 1 << 24;  // FPCR.FZ
  static uint64_t Get() {
    uint64_t mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void Set(uint64_t mode) { asm volatile("msr fpcr, %0" ::"r"(mode)); }
#elif defined(__wasm__)
  // WebAssembly has no such mode.
  static constexpr uint64_t kFlushBits = 0;
  static uint64_t Get() { return 0; }
  static void Set(uint64_t) {}
#else
#error "tf_ctc_ops supports x86-64, AArch64 and WebAssembly"
#endif

  const uint64_t saved_;
};

// The state of one ParallelFor, shared with the pool threads that help. A
// helper may start after the caller has returned. It then finds no task left,
// and so never touches the dangling `run_`.
class Job {
 public:
  Job(int64_t tasks, const std::function<void(int64_t, int)>& run)
      : tasks_(tasks), run_(&run), unfinished_(tasks) {}

  void Work(int worker) {
    const ScopedFlushSubnormals flush;
    for (int64_t task; (task = next_++) < tasks_;) {
      try {
        (*run_)(task, worker);
      } catch (...) {
        const std::lock_guard lock(mutex_);
        failure_ = std::current_exception();
      }
      if (--unfinished_ == 0) {
        const std::lock_guard lock(mutex_);
        finished_.notify_one();
      }
    }
  }

  void Wait() {
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    while (unfinished_ > 0 && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::yield();
    }
    if (unfinished_ > 0) {
      std::unique_lock lock(mutex_);
      finished_.wait(lock, [this] { return unfinished_ == 0; });
    }
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  const int64_t tasks_;
  const std::function<void(int64_t, int)>* run_;
  std::atomic<int64_t> next_{0};
  std::atomic<int64_t> unfinished_;
  std::mutex mutex_;
  std::condition_variable finished_;
  std::exception_ptr failure_;
};

}  // namespace

int WorkersFor(const ThreadPool& pool, double cycles) {
  return std::clamp<double>(cycles / kCyclesPerWorker, 1,
                            std::max(pool.size, 1));
}

void ParallelFor(const ThreadPool& pool, int workers, int64_t tasks,
                 const std::function<void(int64_t, int)>& run) {
  const int helpers = std::min<int64_t>(workers, tasks) - 1;
  if (helpers < 1) {
    const ScopedFlushSubnormals flush;
    for (int64_t task = 0; task < tasks; ++task) run(task, 0);
    return;
  }
  const auto job = std::make_shared<Job>(tasks, run);
  try {
    for (int worker = 1; worker <= helpers; ++worker) {
      pool.schedule([job, worker] { job->Work(worker); });
    }
  } catch (const std::bad_alloc&) {
    // The helpers already scheduled use the caller's stack, so unwinding is not
    // safe. Finish the job with the helpers that there are.
  }
  job->Work(0);
  job->Wait();
}

std::vector<int32_t> CostliestFirst(const std::vector<double>& costs) {
  std::vector<int32_t> rows(costs.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::stable_sort(rows.begin(), rows.end(),
                   [&](int32_t a, int32_t b) { return costs[a] > costs[b]; });
  return rows;
}

void Spans::Share(const ThreadPool& pool,
                  const std::function<void(int64_t, int64_t)>& run) const {
  const int64_t spans = layout_.batch * per_row_;
  if (spans == 0) return;
  const double frames = layout_.batch * layout_.frames;
  const int workers = WorkersFor(pool, frames * (20 + 0.5 * layout_.classes));
  const int64_t length = DivideUp(spans, workers == 1 ? 1 : 4 * workers);
  ParallelFor(pool, workers, DivideUp(spans, length), [&](int64_t task, int) {
    run(task * length, std::min(spans, (task + 1) * length));
  });
}

}  // namespace tf_ctc::cpu
