#include "device/host_threads.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <system_error>
#include <thread>
#include <vector>

#include "device/checkpoint.hpp"
#include "device/fork.hpp"

namespace parquetry {
namespace {

using std::size_t;

FirstProcess user_of_threads;

/// A thread that has ended counts against the system's limits until it is joined.
size_t startable_threads(size_t wanted) {
  std::vector<std::jthread> threads;
  try {
    while (threads.size() < wanted) threads.emplace_back([] {});
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the count tells
  }
  return threads.size();
}

/// oneTBB's threads start each other, and end the process if they can't. So it gets only half of
/// what a tight limit on threads or on address space leaves.
const tbb::global_control* limit_threads() {
  constexpr auto kThreads = tbb::global_control::max_allowed_parallelism;
  const size_t wanted = tbb::global_control::active_value(kThreads) - 1;
  const size_t started = startable_threads(wanted);
  return started == wanted ? nullptr : new tbb::global_control(kThreads, 1 + started / 2);
}

template <class Partitioner>
void share_out(size_t count, size_t block, const RangeWork& work) {
  const auto take = [&](const tbb::blocked_range<size_t>& range) {
    checkpoint();
    work(range.begin(), range.end());
  };
  if (count > block && has_host_threads()) {
    return tbb::parallel_for(tbb::blocked_range<size_t>(0, count, block), take, Partitioner());
  }
  constexpr size_t kCheckpoints = 256;
  const size_t share = std::max(block, count / kCheckpoints);
  for (size_t begin = 0; begin < count; begin += share) {
    take({begin, std::min(count, begin + share)});
  }
}

}  // namespace

bool has_host_threads() {
  if (!user_of_threads.claim()) return false;
  [[maybe_unused]] static const tbb::global_control* const limit = limit_threads();
  return true;
}

void for_ranges(size_t count, size_t block, const RangeWork& work) {
  share_out<tbb::auto_partitioner>(count, block, work);
}

void for_long_items(size_t count, const std::function<void(size_t)>& work) {
  share_out<tbb::simple_partitioner>(count, 1, [&](size_t begin, size_t end) {
    for (size_t index = begin; index < end; ++index) work(index);
  });
}

}  // namespace parquetry
