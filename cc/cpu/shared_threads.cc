#include "cc/cpu/shared_threads.h"

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace tf_ctc::cpu {
namespace {

// Adds the cores of OpenMP's places, if the process has an OpenMP runtime.
void AddOpenMpPlaces(cpu_set_t* cores) {
  const auto places =
      reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_get_num_places"));
  const auto size_of = reinterpret_cast<int (*)(int)>(
      dlsym(RTLD_DEFAULT, "omp_get_place_num_procs"));
  const auto list = reinterpret_cast<void (*)(int, int*)>(
      dlsym(RTLD_DEFAULT, "omp_get_place_proc_ids"));
  if (!places || !size_of || !list) return;
  for (int place = 0; place < places(); ++place) {
    std::vector<int> members(size_of(place));
    list(place, members.data());
    for (const int core : members) CPU_SET(core, cores);
  }
}

// The cores that the process may use. With OMP_PROC_BIND, OpenMP has bound the
// calling thread to one of them, and only its places still show the others.
//
// They are found only once. A workspace's size depends on their number, and
// must still be right when the workspace is used.
const cpu_set_t& AllowedCores() {
  static const cpu_set_t allowed = [] {
    cpu_set_t cores = {};
    sched_getaffinity(0, sizeof(cores), &cores);
    AddOpenMpPlaces(&cores);
    return cores;
  }();
  return allowed;
}

unsigned Cores() {
  // The set is empty on a machine with more cores than it can hold.
  static const unsigned count = CPU_COUNT(&AllowedCores());
  return count > 0 ? count : std::max(1u, std::thread::hardware_concurrency());
}

class Workers {
 public:
  // The instance is never destroyed, because its threads outlive main. A forked
  // child inherits none of the threads, so it creates a new instance.
  static Workers& Get() {
    static std::atomic<Workers*> current{nullptr};
    Workers* workers = current;
    if (workers && workers->process_ == getpid()) return *workers;
    auto fresh = std::make_unique<Workers>();
    return current.compare_exchange_strong(workers, fresh.get())
               ? *fresh.release()
               : *workers;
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
    // A new thread inherits the binding of the one that started it.
    sched_setaffinity(0, sizeof(cpu_set_t), &AllowedCores());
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

  const pid_t process_ = getpid();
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
