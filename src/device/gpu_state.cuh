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

/// Pinned host memory, and a stream for its copies. Each is made at its first use, with its GPU
/// current, and lasts as long as the process.
class PinnedSlot {
 public:
  /// Room for a parcel of the best size, and for the many pages that are a little larger.
  static constexpr size_t kSize = 2 * Parcel::kBestSize;

  uint8_t* bytes();
  cudaStream_t stream();

 private:
  void* bytes_ = nullptr;
  cudaStream_t stream_ = nullptr;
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
  Stock<SlotPair> ring{kRingThreads};
  Stock<PinnedSlot> downloads{16};
};

/// With no ordinal: that of the calling thread's current GPU.
GpuState& gpu_state(std::optional<int> ordinal);

/// An account of parquetry's own memory on that GPU.
std::shared_ptr<Account> open_gpu_account(GpuState& gpu);

}  // namespace parquetry
