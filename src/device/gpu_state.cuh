// What parquetry keeps for each GPU between reads.
#pragma once

#include <array>
#include <optional>

#include "device/account.hpp"
#include "device/cuda_check.cuh"
#include "device/stock.hpp"

namespace parquetry {

/// Makes a GPU the calling thread's current one for a scope.
class CurrentGpu {
 public:
  explicit CurrentGpu(int ordinal) : ordinal_(ordinal) {
    check_cuda(cudaGetDevice(&former_));
    if (former_ != ordinal_) check_cuda(cudaSetDevice(ordinal_));
  }
  CurrentGpu(const CurrentGpu&) = delete;
  CurrentGpu& operator=(const CurrentGpu&) = delete;
  ~CurrentGpu() {
    if (former_ != ordinal_) cudaSetDevice(former_);
  }

 private:
  int ordinal_;
  int former_ = 0;
};

/// Pinned host memory. It is made at its first use, with its GPU current, and lasts as long as the
/// process.
class PinnedMemory {
 public:
  explicit PinnedMemory(size_t size) : size_(size) {}

  uint8_t* bytes();
  [[nodiscard]] size_t size() const { return size_; }

 private:
  size_t size_;
  void* bytes_ = nullptr;
};

/// With a stream for its copies, which is made likewise.
class PinnedSlot : public PinnedMemory {
 public:
  /// Room for a parcel of the best size, and for the many pages that are a little larger.
  static constexpr size_t kSize = 2 * Parcel::kBestSize;

  PinnedSlot() : PinnedMemory(kSize) {}

  cudaStream_t stream();

 private:
  cudaStream_t stream_ = nullptr;
};

/// For the tables of a file with some 100,000 pages.
struct LargeStaging : PinnedMemory {
  static constexpr size_t kSize = size_t{16} << 20;

  LargeStaging() : PinnedMemory(kSize) {}
};

struct GpuState {
  static constexpr size_t kRingThreads = 16;
  /// A thread fills one slot while the other is being copied.
  using SlotPair = std::array<PinnedSlot, 2>;

  /// That GPU is current.
  explicit GpuState(int ordinal);

  int ordinal;
  Pool pool;
  // A thread may borrow from these only in this order, so that none waits for ever.
  Stock<PinnedSlot> staging{16};
  Stock<LargeStaging> large_staging{2};
  Stock<SlotPair> ring{kRingThreads};
  Stock<PinnedSlot> downloads{16};
};

/// With no ordinal: that of the calling thread's current GPU.
GpuState& gpu_state(std::optional<int> ordinal);

/// An account of parquetry's own memory on that GPU.
std::shared_ptr<Account> open_gpu_account(GpuState& gpu);

}  // namespace parquetry
