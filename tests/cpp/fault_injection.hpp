// Replaces operator new, pread and pthread_create in the one program that includes it.
#pragma once

#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>

namespace parquetry {

/// Makes one of a kind of calls fail, on whichever thread it comes.
class Tripwire {
 public:
  /// With `lasting`, all later calls fail too.
  void arm(int64_t calls_before, bool lasting) {
    lasting_ = lasting;
    left_ = calls_before;
    armed_ = true;
  }

  /// Tells whether a call failed.
  bool disarm() {
    armed_ = false;
    return left_ < 0;
  }

  bool trips() {
    if (!armed_) return false;
    const int64_t left = left_--;
    return left == 0 || (left < 0 && lasting_);
  }

 private:
  std::atomic<bool> armed_ = false;
  std::atomic<bool> lasting_ = false;
  std::atomic<int64_t> left_ = 0;
};

inline Tripwire heap_fails, read_fails, file_ends, thread_fails;
inline std::atomic<int64_t> heap_blocks = 0;
/// Every other pread is interrupted, and the rest give a few bytes.
inline std::atomic<bool> reads_stutter = false;

}  // namespace parquetry

// NOLINTBEGIN(misc-definitions-in-headers, readability-inconsistent-declaration-parameter-name)
[[gnu::noinline]] void* operator new(size_t bytes) {
  void* block = parquetry::heap_fails.trips() ? nullptr : std::malloc(bytes == 0 ? 1 : bytes);
  if (block == nullptr) throw std::bad_alloc();
  ++parquetry::heap_blocks;
  return block;
}

[[gnu::noinline]] void operator delete(void* block) noexcept {
  if (block != nullptr) --parquetry::heap_blocks;
  std::free(block);
}

void operator delete(void* block, size_t /*bytes*/) noexcept { operator delete(block); }

extern "C" ssize_t pread(int file, void* target, size_t bytes, off_t offset) {
  static std::atomic<size_t> calls = 0;
  const bool stutters = parquetry::reads_stutter;
  if (parquetry::file_ends.trips()) return 0;
  errno = parquetry::read_fails.trips() ? EIO : stutters && ++calls % 2 == 0 ? EINTR : 0;
  if (errno != 0) return -1;
  return syscall(SYS_pread64, file, target, stutters && bytes > 37 ? 37 : bytes, offset);
}

extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                              void* (*work)(void*), void* argument) noexcept {
  if (parquetry::thread_fails.trips()) return EAGAIN;
  auto* real = reinterpret_cast<decltype(pthread_create)*>(dlsym(RTLD_NEXT, "pthread_create"));
  return real(thread, attributes, work, argument);
}
// NOLINTEND(misc-definitions-in-headers, readability-inconsistent-declaration-parameter-name)
