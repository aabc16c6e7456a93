#include "cc/cpu/shared_threads.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

#include "cc/core/system.h"
#include "cc/cpu/per_process.h"

namespace tf_ctc::cpu {
namespace {

using system::Cores;

class Workers {
 public:
  // The instance is never destroyed, because its threads outlive main.
  static Workers& Get() {
    static auto* const workers = new PerProcess<Workers>;
    return workers->Get();
  }

  void Schedule(std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    if (queue_.size() >= idle_ && started_ < Cores()) {
      try {
        std::thread([this] { Serve(); }).detach();
        ++started_;
      } catch (const std::system_error&) {
        return;  // ParallelFor's caller does the work that no helper takes.
      }
    }
    queue_.push_back(std::move(work));
    waiting_.notify_one();
  }

 private:
  void Serve() {
    system::UseAllCores();
    for (std::unique_lock lock(mutex_);; lock.lock()) {
      ++idle_;
      waiting_.wait(lock, [this] { return !queue_.empty(); });
      --idle_;
      const std::function<void()> work = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      work();
    }
  }

  std::mutex mutex_;
  std::condition_variable waiting_;
  std::deque<std::function<void()>> queue_;
  unsigned started_ = 0;
  unsigned idle_ = 0;
};

}  // namespace

ThreadPool SharedThreads(unsigned count) {
  return {static_cast<int>(count == 0 ? Cores() : std::min(count, Cores())),
          [](std::function<void()> work) {
            Workers::Get().Schedule(std::move(work));
          }};
}

}  // namespace tf_ctc::cpu
