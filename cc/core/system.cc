#include "cc/core/system.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#if defined(__linux__) || defined(__APPLE__)
#define CTC_POSIX
#include <dlfcn.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#elif defined(_WIN32)
#include <filesystem>
#endif

namespace tf_ctc::system {
namespace {

SharedBytes Owning(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {*owner, owner};
}

unsigned AllCores() {
  return std::max(1u, std::thread::hardware_concurrency());
}

std::FILE* OpenToRead(const char* path) {
#ifdef _WIN32
  return _wfopen(std::filesystem::u8path(path).c_str(), L"rb");
#else
  return std::fopen(path, "rb");
#endif
}

#ifdef CTC_POSIX
// It is 0 for anything but a plain file.
size_t KnownSize(std::FILE* file) {
  struct stat facts;
  if (fstat(fileno(file), &facts) != 0 || !S_ISREG(facts.st_mode)) return 0;
  return facts.st_size;
}

bool Map(std::FILE* file, SharedBytes* content) {
  const size_t size = KnownSize(file);
  if (size == 0) return false;
  void* const data =
      mmap(nullptr, size, PROT_READ, MAP_SHARED, fileno(file), 0);
  if (data == MAP_FAILED) return false;
  *content = {{static_cast<char*>(data), size},
              {data, [size](void* mapped) { munmap(mapped, size); }}};
  return true;
}
#else
size_t KnownSize(std::FILE*) { return 0; }
bool Map(std::FILE*, SharedBytes*) { return false; }
#endif

#ifdef __linux__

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

// With OMP_PROC_BIND, OpenMP has bound the calling thread to one core, and only
// its places still show the others.
const cpu_set_t& AllowedCores() {
  static const cpu_set_t allowed = [] {
    cpu_set_t cores = {};
    sched_getaffinity(0, sizeof(cores), &cores);
    AddOpenMpPlaces(&cores);
    return cores;
  }();
  return allowed;
}

}  // namespace

void* GrowPages(void* data, size_t old_bytes, size_t bytes) {
  data = data ? mremap(data, old_bytes, bytes, MREMAP_MAYMOVE)
              : mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  return data;
}

void FreePages(void* data, size_t bytes) { munmap(data, bytes); }

void PreferHugePages(void* data, int64_t bytes) {
  constexpr uintptr_t kHugePage = 2 << 20;
  if (bytes < int64_t{2 * kHugePage}) return;
  const auto address = reinterpret_cast<uintptr_t>(data);
  const uintptr_t begin = (address + kHugePage - 1) & ~(kHugePage - 1);
  const uintptr_t end = (address + bytes) & ~(kHugePage - 1);
  // The result is ignored: if the OS refuses, the code is only slower.
  madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
}

unsigned Cores() {
  // The set is empty on a machine with more cores than it can hold.
  static const unsigned count = CPU_COUNT(&AllowedCores());
  return count > 0 ? count : AllCores();
}

void UseAllCores() { sched_setaffinity(0, sizeof(cpu_set_t), &AllowedCores()); }

#else

}  // namespace

void* GrowPages(void* data, size_t old_bytes, size_t bytes) {
  if (!(data = std::realloc(data, bytes))) throw std::bad_alloc();
  std::memset(static_cast<char*>(data) + old_bytes, 0, bytes - old_bytes);
  return data;
}

void FreePages(void* data, size_t) { std::free(data); }

void PreferHugePages(void*, int64_t) {}

unsigned Cores() {
  static const unsigned count = AllCores();
  return count;
}

void UseAllCores() {}

#endif

int64_t ProcessId() {
#ifdef CTC_POSIX
  return getpid();
#else
  return 0;  // The other systems have no fork.
#endif
}

SharedBytes SharedBytes::CopyOf(std::string_view bytes) {
  return Owning(std::string(bytes));
}

Status ReadFile(const char* path, bool maps, SharedBytes* content) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(OpenToRead(path),
                                                         close);
  if (file && maps && Map(file.get(), content)) return {};
  std::string bytes, chunk(1 << 16, 0);
  if (file) bytes.reserve(KnownSize(file.get()));
  while (const size_t size =
             file ? std::fread(chunk.data(), 1, chunk.size(), file.get()) : 0)
    bytes.append(chunk, 0, size);
  if (!file || std::ferror(file.get()))
    return InvalidArgument(std::generic_category().message(errno));
  *content = Owning(std::move(bytes));
  return {};
}

}  // namespace tf_ctc::system
