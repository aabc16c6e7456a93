#ifndef TESTS_NATIVE_THREADS_H_
#define TESTS_NATIVE_THREADS_H_

#include <thread>
#include <utility>

#include "cc/cpu/parallel.h"

namespace tf_ctc::testing {

inline cpu::ThreadPool Threads(int count) {
  return {count, [](std::function<void()> work) {
            std::thread(std::move(work)).detach();
          }};
}

}  // namespace tf_ctc::testing

#endif  // TESTS_NATIVE_THREADS_H_
