#include "base/waiting.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <new>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/of_process.hpp"

namespace parquetry {
namespace {

/// Threads that stay for a second after their job. Starting and ending a hundred of them for each
/// round of requests would take as long as a round trip.
class ThreadCache {
 public:
  void start(std::function<void()> job) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      return std::thread(&ThreadCache::serve, this, std::move(job)).detach();
    }
    idle_.back()->job = std::move(job);
    idle_.back()->woken.notify_one();
    idle_.pop_back();
  }

 private:
  struct Thread {
    std::function<void()> job;
    std::condition_variable woken;
  };

  void serve(std::function<void()> first) {
    Thread self{std::move(first)};
    for (;;) {
      std::exchange(self.job, nullptr)();
      std::unique_lock lock(mutex_);
      try {
        idle_.push_back(&self);
      } catch (const std::bad_alloc&) {
        return;
      }
      if (self.woken.wait_for(lock, std::chrono::seconds(1), [&] { return bool(self.job); }))
        continue;
      std::erase(idle_, &self);
      return;
    }
  }

  std::mutex mutex_;
  std::vector<Thread*> idle_;
};

class Loop;
thread_local Loop* own_loop = nullptr;

/// One call of side_by_side().
class Loop {
 public:
  Loop(size_t count, size_t threads, const std::function<void(size_t)>& work)
      : work_(work), threads_left_(std::min(count, threads)), end_(count) {}
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() {
    std::unique_lock lock(mutex_);
    end_ = 0;
    finished_.wait(lock, [&] { return working_ == 0; });
  }

  /// By two, so that the last of many threads starts after a few others, and not after all.
  void grow() {
    try {
      start_thread();
      start_thread();
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer will do
    }
  }

  void run() {
    start_thread();
    std::unique_lock lock(mutex_);
    wait_until(finished_, lock, [&] { return working_ == 0; });
    if (error_) std::rethrow_exception(error_);
  }

 private:
  void start_thread() {
    std::unique_lock lock(mutex_);
    if (threads_left_ == 0 || next_ >= end_) return;
    --threads_left_;
    ++working_;
    lock.unlock();
    try {
      of_process<ThreadCache>().start([this] { take_items(); });
    } catch (...) {
      lock.lock();
      --working_;
      throw;
    }
  }

  void take_items() {
    own_loop = this;
    for (size_t item = next_++; item < end_; item = next_++) {
      try {
        const auto check = [&] {
          if (item >= end_) throw Cancelled{};
        };
        with_cancellation(check, [&] { work_(item); });
      } catch (...) {
        const std::scoped_lock lock(mutex_);
        if (item >= end_) continue;
        error_ = std::current_exception();
        end_ = item;
      }
    }
    const std::scoped_lock lock(mutex_);
    if (--working_ == 0) finished_.notify_one();
  }

  const std::function<void(size_t)>& work_;
  size_t threads_left_;
  std::atomic<size_t> next_ = 0;
  /// Items from here on are not wanted.
  std::atomic<size_t> end_;
  std::mutex mutex_;
  std::condition_variable finished_;
  std::exception_ptr error_;
  size_t working_ = 0;
};

}  // namespace

void before_waiting() {
  if (own_loop != nullptr) own_loop->grow();
}

void side_by_side(size_t count, size_t threads, const std::function<void(size_t)>& work) {
  if (count > 1) {
    before_waiting();
    return Loop(count, threads, work).run();
  }
  if (count == 1) work(0);
}

}  // namespace parquetry
