// Runs tasks on the caller's thread pool.
#ifndef CC_CPU_PARALLEL_H_
#define CC_CPU_PARALLEL_H_

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "cc/core/views.h"

namespace tf_ctc::cpu {

struct Stopped {};

struct ThreadPool {
  void ThrowIfStopped() const {
    if (stop && __atomic_load_n(stop, __ATOMIC_RELAXED)) throw Stopped();
  }

  int size = 1;  // Threads to use, the calling one included.
  std::function<void(std::function<void()>)> schedule;
  // Another thread sets this to end a text search or an alignment early.
  const int32_t* stop = nullptr;
};

// Returns how many threads are worth waking for about `cycles` of work.
int WorkersFor(const ThreadPool& pool, double cycles);

// Calls `run(task, worker)` for each task, starting the tasks in order.
// `worker` is below `workers`, and concurrent calls never share one, so it can
// index per-thread scratch. The calling thread runs tasks too and never waits
// for a pool thread to start, so calls can nest and a busy pool cannot stall
// them. An exception from `run` is rethrown in the caller.
//
// Every thread flushes subnormal numbers to zero while it runs tasks: they are
// slow, and the result must not depend on which thread took a task.
void ParallelFor(const ThreadPool& pool, int workers, int64_t tasks,
                 const std::function<void(int64_t, int)>& run);

// Returns the row numbers, costliest first. Starting rows in that order
// balances a ragged batch across threads.
std::vector<int32_t> CostliestFirst(const std::vector<double>& costs);

// Divides a batch into spans. A span is a few consecutive frames of one row.
// Spans are numbered roughly in memory order.
class Spans {
 public:
  struct Span {
    int64_t row, begin, end;
  };

  static constexpr int64_t kFrames = 8;  // The most that a span has.

  explicit Spans(const FrameLayout& layout)
      : layout_(layout), per_row_(DivideUp(layout.frames, kFrames)) {}

  Span operator[](int64_t i) const {
    const int64_t row = layout_.time_major ? i % layout_.batch : i / per_row_;
    const int64_t step = layout_.time_major ? i / layout_.batch : i % per_row_;
    return {row, step * kFrames,
            std::min(layout_.frames, (step + 1) * kFrames)};
  }

  // Calls `run(first, last)` in parallel on half-open ranges of spans. The
  // ranges are few and long, so that threads stay off each other's pages.
  void Share(const ThreadPool& pool,
             const std::function<void(int64_t, int64_t)>& run) const;

 private:
  FrameLayout layout_;
  int64_t per_row_;
};

}  // namespace tf_ctc::cpu

#endif  // CC_CPU_PARALLEL_H_
