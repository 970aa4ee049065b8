// Waiting for slow sources: on threads that cost no core, and so that a call can be given up.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "base/cancellation.hpp"
#include "base/host_threads.hpp"

namespace parquetry {

/// As changed.wait(lock, ready), but it can be cancelled.
template <class Ready>
void wait_until(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
                const Ready& ready) {
  while (!changed.wait_for(lock, kCancellationInterval, ready)) {
    lock.unlock();
    throw_if_cancelled();
    lock.lock();
  }
}

/// Says that this thread is about to wait for a source.
void before_waiting();

/// Calls work(item) for each item below `count`, on up to `threads` other threads: one at first,
/// and more at each before_waiting(). Of the items that throw, the first does so here, and later
/// ones are interrupted.
void side_by_side(size_t count, size_t threads, const std::function<void(size_t)>& work);

/// For a loop whose sources each limit their own requests.
inline constexpr size_t kMostWaiting = 128;

/// As in_blocks(). Where reads are `remote`, more items wait at once than there may be cores.
template <class Work>
void in_reads(bool remote, size_t count, size_t block, const Work& work) {
  if (!remote) return in_blocks(count, block, work);
  side_by_side(count, kMostWaiting, [&](size_t item) { work(item, item + 1); });
}

}  // namespace parquetry
