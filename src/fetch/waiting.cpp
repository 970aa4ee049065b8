#include "fetch/waiting.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <system_error>
#include <thread>
#include <vector>

namespace parquetry {
namespace {

class Crew {
 public:
  using Work = std::function<void(size_t, const OnCaller&)>;

  Crew(size_t count, const Work& work) : work_(work), end_(count) {}
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() {
    const std::scoped_lock lock(mutex_);
    end_ = 0;
  }

  void run(size_t threads) {
    std::unique_lock lock(mutex_);
    start(threads);
    for (;;) {
      wait_until(called_, lock, [&] { return working_ == 0 || !errands_.empty(); });
      if (errands_.empty()) break;
      Errand* errand = errands_.front();
      errands_.pop_front();
      errand->taken = true;
      lock.unlock();
      const std::exception_ptr thrown = attempt([&] {
        checkpoint();
        (*errand->work)();
      });
      lock.lock();
      errand->done = true;
      served_.notify_all();
      if (thrown) std::rethrow_exception(thrown);
    }
    if (error_) std::rethrow_exception(error_);
  }

 private:
  struct Errand {
    const std::function<void()>* work;
    bool taken = false;
    bool done = false;
  };

  static std::exception_ptr attempt(const std::function<void()>& work) {
    try {
      work();
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }

  void start(size_t threads) {
    try {
      for (; working_ < threads; ++working_) threads_.emplace_back([this] { take_items(); });
    } catch (const std::system_error&) {
      if (working_ == 0) throw;
    }
  }

  void take_items() {
    for (size_t item = next_++; item < end_; item = next_++) {
      const std::exception_ptr thrown = attempt([&] {
        const auto check = [&] {
          if (item >= end_) throw Interruption{};
        };
        with_checkpoint(check, [&] {
          work_(item, [&](const std::function<void()>& work) { on_caller(item, work); });
        });
      });
      const std::scoped_lock lock(mutex_);
      if (!thrown || item >= end_) continue;
      error_ = thrown;
      end_ = item;
    }
    const std::scoped_lock lock(mutex_);
    --working_;
    called_.notify_one();
  }

  void on_caller(size_t item, const std::function<void()>& work) {
    Errand errand{&work};
    std::unique_lock lock(mutex_);
    errands_.push_back(&errand);
    called_.notify_one();
    while (!errand.done && (errand.taken || item < end_))
      served_.wait_for(lock, kCheckpointInterval);
    if (std::erase(errands_, &errand) != 0) throw Interruption{};
  }

  const Work& work_;
  std::atomic<size_t> next_ = 0;
  /// Items from here on are not wanted.
  std::atomic<size_t> end_;
  std::mutex mutex_;
  std::condition_variable called_;
  std::condition_variable served_;
  std::deque<Errand*> errands_;
  std::exception_ptr error_;
  size_t working_ = 0;
  /// Last, so that they are joined first.
  std::vector<std::jthread> threads_;
};

}  // namespace

void side_by_side(size_t count, size_t threads,
                  const std::function<void(size_t, const OnCaller&)>& work) {
  if (count > 1) return Crew(count, work).run(std::min(count, threads));
  if (count == 1) work(0, [](const std::function<void()>& errand) { errand(); });
}

}  // namespace parquetry
