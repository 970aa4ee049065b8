#include "base/host_threads.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <vector>

#include "base/cancellation.hpp"
#include "base/fork.hpp"
#include "parquetry/error.hpp"
#include "parquetry/threads.hpp"

namespace parquetry {
namespace {

using std::size_t;

constexpr auto kThreads = tbb::global_control::max_allowed_parallelism;

FirstProcess user_of_threads;

/// A thread that has ended counts against the system's limits until it is joined.
size_t startable_threads(size_t wanted) {
  // malloc reserves 64 MiB of address space for each thread, and the read needs the rest.
  constexpr size_t kRoom = size_t{256} << 20;
  const auto unmap = [](void* room) { munmap(room, kRoom); };
  std::vector<std::unique_ptr<void, decltype(unmap)>> rooms;
  rooms.reserve(wanted);
  std::vector<std::jthread> threads;
  try {
    while (threads.size() < wanted) {
      void* room = mmap(nullptr, kRoom, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (room == MAP_FAILED) break;
      rooms.emplace_back(room);
      threads.emplace_back([] {});
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the count tells
  }
  return threads.size();
}

bool memory_is_capped() {
  return std::ranges::any_of(std::array{RLIMIT_AS, RLIMIT_DATA}, [](auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  });
}

/// Tasks that wait for each other make oneTBB start its threads, while there is room for them.
void start_threads(size_t count) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(200);
  std::mutex mutex;
  std::condition_variable all_here;
  size_t here = 0;
  const auto meet = [&](size_t /*task*/) {
    std::unique_lock lock(mutex);
    if (++here == count) all_here.notify_all();
    all_here.wait_until(lock, deadline, [&] { return here == count; });
  };
  tbb::parallel_for(size_t{0}, count, meet, tbb::simple_partitioner());
}

/// oneTBB's threads start each other when work comes, and end the process if they can't. So it gets
/// only half of what a tight limit leaves.
const tbb::global_control* limit_threads() {
  const size_t wanted = tbb::global_control::active_value(kThreads) - 1;
  const size_t startable = startable_threads(wanted);
  std::unique_ptr<tbb::global_control> limit;
  if (startable < wanted)
    limit = std::make_unique<tbb::global_control>(kThreads, 1 + startable / 2);
  if (limit != nullptr || memory_is_capped())
    start_threads(tbb::global_control::active_value(kThreads));
  return limit.release();
}

/// At exit, oneTBB wakes its threads through their stacks, which a forked child may have given to
/// new threads. It leaves them alone while it has a handle.
void keep_inherited_threads_asleep() {
  if (!user_of_threads.is_inherited()) return;
  [[maybe_unused]] static const auto* const handle = new tbb::task_scheduler_handle(tbb::attach{});
}

template <class Partitioner>
void run_ranges(size_t count, size_t block, const RangeWork& work) {
  const auto take = [&](const tbb::blocked_range<size_t>& range) {
    throw_if_cancelled();
    work(range.begin(), range.end());
  };
  if (count > block && has_host_threads()) {
    return tbb::parallel_for(tbb::blocked_range<size_t>(0, count, block), take, Partitioner());
  }
  constexpr size_t kChecks = 256;
  const size_t share = std::max(block, count / kChecks);
  for (size_t begin = 0; begin < count; begin += share) {
    take({begin, std::min(count, begin + share)});
  }
}

}  // namespace

bool has_host_threads() {
  if (!user_of_threads.claim()) return false;
  [[maybe_unused]] static const tbb::global_control* const limit = limit_threads();
  [[maybe_unused]] static const int failed = std::atexit(keep_inherited_threads_asleep);
  return true;
}

size_t host_thread_count() {
  if (!has_host_threads()) return 1;
  return std::min<size_t>(tbb::this_task_arena::max_concurrency(),
                          tbb::global_control::active_value(kThreads));
}

void set_threads(int count) {
  if (count < 1) throw std::invalid_argument("the number of threads must be at least 1");
  if (user_of_threads.is_inherited()) return;  // This process has one thread anyway.
  static std::atomic<tbb::global_control*> limit = nullptr;
  delete limit.exchange(
      new tbb::global_control(kThreads, std::min(count, tbb::info::default_concurrency())));
}

void for_ranges(size_t count, size_t block, const RangeWork& work) {
  run_ranges<tbb::auto_partitioner>(count, block, work);
}

void for_long_items(size_t count, const std::function<void(size_t)>& work) {
  run_ranges<tbb::simple_partitioner>(count, 1, [&](size_t begin, size_t end) {
    for (size_t index = begin; index < end; ++index) work(index);
  });
}

void in_blocks(size_t count, size_t block, const RangeWork& work) {
  if (count < 4 * block) return work(0, count);
  std::mutex mutex;
  std::atomic<size_t> first_failed = count;
  std::exception_ptr error;
  for_ranges(count, block, [&](size_t begin, size_t end) {
    try {
      if (begin < first_failed) work(begin, end);
    } catch (const ParquetError&) {
      const std::lock_guard lock(mutex);
      if (begin > first_failed) return;
      first_failed = begin;
      error = std::current_exception();
    }
  });
  if (error) std::rethrow_exception(error);
}

void run_isolated(const std::function<void()>& work) {
  if (!has_host_threads()) return work();
  tbb::task_group_context context(tbb::task_group_context::isolated);
  tbb::this_task_arena::isolate([&] { tbb::task_group(context).run_and_wait(work); });
}

}  // namespace parquetry
