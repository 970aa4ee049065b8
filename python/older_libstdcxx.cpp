// GCC 12 gave std::condition_variable::wait a new symbol version. That alone would keep the wheel
// off systems with GCC 11's library, such as RHEL 9, so the linker sends its callers here.
#include <pthread.h>

#include <condition_variable>
#include <mutex>

[[gnu::visibility("hidden")]] void
wait_for_signal(std::condition_variable& signal, std::unique_lock<std::mutex>& lock) asm(
    "__wrap__ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE");

void wait_for_signal(std::condition_variable& signal, std::unique_lock<std::mutex>& lock) {
  pthread_cond_wait(signal.native_handle(), lock.mutex()->native_handle());
}
