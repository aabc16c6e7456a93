#include <algorithm>
#include <cstdio>
#include <memory>
#include <mutex>
#include <numeric>
#include <random>
#include <vector>

#include "cuda_runtime.h"

dim3 threadIdx, blockIdx, blockDim;

// Switches fibers: saves the callee-saved registers, and continues on another
// stack. swapcontext would make a system call for each of millions of switches.
extern "C" void EmulatorSwitch(void** saved_stack, void* next_stack);
#if defined(__x86_64__)
constexpr int kFrameWords = 8, kReturnWord = 6;
asm(R"(.pushsection .text
EmulatorSwitch:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi); mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  pop %rax; jmp *%rax
.popsection)");
#else
constexpr int kFrameWords = 20, kReturnWord = 11;
asm(R"(.pushsection .text
EmulatorSwitch:
  sub sp, sp, 160
  stp x19, x20, [sp]; stp x21, x22, [sp, 16]; stp x23, x24, [sp, 32]
  stp x25, x26, [sp, 48]; stp x27, x28, [sp, 64]; stp x29, x30, [sp, 80]
  stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]; stp d12, d13, [sp, 128]
  stp d14, d15, [sp, 144]
  mov x2, sp; str x2, [x0]; mov sp, x1
  ldp x19, x20, [sp]; ldp x21, x22, [sp, 16]; ldp x23, x24, [sp, 32]
  ldp x25, x26, [sp, 48]; ldp x27, x28, [sp, 64]; ldp x29, x30, [sp, 80]
  ldp d8, d9, [sp, 96]; ldp d10, d11, [sp, 112]; ldp d12, d13, [sp, 128]
  ldp d14, d15, [sp, 144]
  add sp, sp, 160
  ret
.popsection)");
#endif

// AddressSanitizer's fake stacks cannot follow the switches between fibers.
extern "C" __attribute__((visibility("default"))) const char*
__asan_default_options() {
  return "detect_stack_use_after_return=0";
}

namespace emulator {

Controls controls;

namespace {

constexpr unsigned kWarp = 32, kMaxThreads = 1024;
constexpr size_t kMaxSharedBytes = 48 << 10;
// This is not a power of two, so that the stacks map to different cache sets.
constexpr size_t kStackWords = 8200;

enum class State { kInWarp, kAtBarrier, kDone };

struct Fiber {
  void* stack;
  State state;
  unsigned exchanges;
};

Fiber fibers[kMaxThreads];
// Exchanges alternate between two buffers, because a lane may be one exchange
// ahead of the others.
uint64_t mailboxes[2][kMaxThreads];
void* scheduler_stack;
void* shared_memory;
const std::function<void()>* current_kernel;
std::minstd_rand generator;

void Require(bool condition, const char* message) {
  if (condition) return;
  std::fprintf(stderr, "emulator: %s\n", message);
  std::abort();
}

void Yield(State state) {
  Fiber& fiber = fibers[threadIdx.x];
  fiber.state = state;
  EmulatorSwitch(&fiber.stack, scheduler_stack);
}

// This function never returns, so AddressSanitizer must not poison its stack
// frame: nothing would undo that before the stack is reused.
__attribute__((no_sanitize("address"))) void StartThread() {
  (*current_kernel)();
  Yield(State::kDone);
}

// Runs a warp until it ends or reaches a __syncthreads().
State RunWarp(unsigned warp) {
  while (true) {
    // An odd step visits every lane.
    const unsigned first = generator() >> 8, step = generator() >> 8 | 1;
    for (unsigned i = 0; i < kWarp; ++i) {
      threadIdx.x = warp * kWarp + (first + i * step) % kWarp;
      EmulatorSwitch(&scheduler_stack, fibers[threadIdx.x].stack);
    }
    const Fiber* lanes = fibers + warp * kWarp;
    for (unsigned i = 1; i < kWarp; ++i) {
      Require(lanes[i].state == lanes[0].state &&
                  lanes[i].exchanges == lanes[0].exchanges,
              "a warp diverged where all its lanes are needed");
    }
    if (lanes[0].state != State::kInWarp) return lanes[0].state;
  }
}

std::vector<unsigned> Shuffled(unsigned count) {
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), generator);
  return order;
}

void RunBlock(unsigned threads) {
  static void** const stacks = new void*[kMaxThreads * kStackWords];
  for (unsigned i = 0; i < threads; ++i) {
    void** frame = stacks + (i + 1) * kStackWords - kFrameWords;
    frame[kReturnWord] = reinterpret_cast<void*>(StartThread);
    fibers[i] = {frame, State::kInWarp, 0};
  }
  for (unsigned done = 0; done == 0;) {
    for (const unsigned warp : Shuffled(threads / kWarp))
      done += RunWarp(warp) == State::kDone;
    Require(done == 0 || done == threads / kWarp,
            "only part of a block reached a barrier");
  }
}

}  // namespace

cudaError_t Launch(unsigned blocks, unsigned threads, size_t shared_bytes,
                   const std::function<void()>& kernel) {
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  if (controls.launch_error != cudaSuccess) return controls.launch_error;
  if (blocks == 0 || threads == 0 || threads > kMaxThreads ||
      threads % kWarp != 0 || shared_bytes > kMaxSharedBytes) {
    return cudaErrorInvalidConfiguration;
  }
  current_kernel = &kernel;
  blockDim.x = threads;
  for (const unsigned block : Shuffled(blocks)) {
    std::vector<char> shared(shared_bytes, -1);
    shared_memory = shared.data();
    blockIdx.x = block;
    RunBlock(threads);
  }
  return cudaSuccess;
}

void* SharedMemory() { return shared_memory; }

void Barrier(Site site, bool whole_block) {
  if (threadIdx.x == 0) controls.barriers_seen.insert(site);
  if (site != controls.removed_barrier)
    Yield(whole_block ? State::kAtBarrier : State::kInWarp);
}

const uint64_t* Exchange(uint64_t value) {
  uint64_t* mailbox = mailboxes[++fibers[threadIdx.x].exchanges % 2];
  mailbox[threadIdx.x] = value;
  Yield(State::kInWarp);
  return mailbox + threadIdx.x / kWarp * kWarp;
}

}  // namespace emulator
