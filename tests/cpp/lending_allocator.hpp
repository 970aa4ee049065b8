// A caller's allocator for tests, which lends parquetry's own memory and keeps a record.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "device/device.hpp"

namespace parquetry {

class LendingAllocator final : public Allocator {
 public:
  /// Where `fails` gives true, there is no memory.
  explicit LendingAllocator(std::string device, std::function<bool()> fails = nullptr)
      : device_(std::move(device)), fails_(std::move(fails)) {}

  void* allocate(size_t bytes, Stream /*stream*/) override {
    if (fails_ && fails_()) throw std::bad_alloc();
    const Memory memory = open_device({.device = device_})->allocate(bytes);
    const std::lock_guard lock(mutex_);
    live_[memory.get()] = {memory, loans_.size()};
    loans_.push_back({bytes, clock_++});
    return memory.get();
  }

  void deallocate(void* memory, size_t /*bytes*/) noexcept override {
    const std::lock_guard lock(mutex_);
    const auto entry = live_.extract(memory);
    ASSERT_FALSE(entry.empty());
    Loan& loan = loans_[entry.mapped().second];
    // What the caller gives back is a batch, which is one allocation.
    loan.in_batch = std::this_thread::get_id() == caller_;
    loan.end = clock_++;
  }

  [[nodiscard]] size_t allocations() const { return loans_.size(); }
  [[nodiscard]] bool all_returned() const { return live_.empty(); }

  /// The most bytes lent at once, where a batch counts only as it is allocated.
  [[nodiscard]] size_t peak() const {
    size_t most = 0;
    for (const Loan& newest : loans_) {
      size_t bytes = newest.bytes;
      for (const Loan& loan : loans_) {
        if (!loan.in_batch && loan.begin < newest.begin && newest.begin < loan.end)
          bytes += loan.bytes;
      }
      most = std::max(most, bytes);
    }
    return most;
  }

 private:
  struct Loan {
    size_t bytes = 0;
    size_t begin = 0;
    size_t end = SIZE_MAX;
    bool in_batch = false;
  };

  std::string device_;
  std::function<bool()> fails_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::mutex mutex_;
  std::map<void*, std::pair<Memory, size_t>> live_;
  std::vector<Loan> loans_;
  size_t clock_ = 0;
};

}  // namespace parquetry
