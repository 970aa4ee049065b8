// What parquetry keeps for each GPU between reads.
#pragma once

#include <array>
#include <optional>

#include "base/object_pool.hpp"
#include "device/account.hpp"
#include "device/cuda_check.cuh"
#include "device/release_queue.hpp"

namespace parquetry {

/// Makes a GPU the calling thread's current one for a scope. It doesn't go back by cudaSetDevice,
/// which would create a context on GPU 0 for a thread that had none. It also relaxes the thread's
/// capture mode: else allocating or waiting would invalidate a graph that another thread captures.
class CurrentGpu {
 public:
  explicit CurrentGpu(int ordinal);
  CurrentGpu(const CurrentGpu&) = delete;
  CurrentGpu& operator=(const CurrentGpu&) = delete;
  ~CurrentGpu();

 private:
  bool pushed_ = false;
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
  /// Threads that share a ring may ask at once.
  std::mutex making_;
  std::atomic<void*> bytes_ = nullptr;
};

/// Made at its first use too. It doesn't wait for the default stream, and has the highest
/// priority: else each of a read's short kernels would queue behind all blocks of someone's long
/// one.
class LazyStream {
 public:
  cudaStream_t get();

 private:
  cudaStream_t stream_ = nullptr;
};

/// Made at its first use too.
class LazyEvent {
 public:
  cudaEvent_t get();

 private:
  cudaEvent_t event_ = nullptr;
};

struct StagingBuffer {
  static constexpr size_t kSize = size_t{2} << 20;

  PinnedMemory memory{kSize};
  LazyStream stream;
};

/// For the tables of a file with some 100,000 pages.
struct LargeStaging {
  static constexpr size_t kSize = size_t{16} << 20;

  PinnedMemory memory{kSize};
};

/// One half is copied out while the other is filled.
struct DownloadBuffer {
  static constexpr size_t kHalf = size_t{1} << 20;

  PinnedMemory memory{2 * kHalf};
  std::array<LazyEvent, 2> filled;
  LazyStream stream;
};

/// Buffers that an upload fills and sends in turn.
struct Ring {
  static constexpr size_t kSlots = 8;
  static constexpr size_t kSlotSize = size_t{4} << 20;

  struct Slot {
    PinnedMemory memory{kSlotSize};
    LazyEvent sent;
  };

  std::array<Slot, kSlots> slots;
  LazyStream stream;
};

struct GpuState {
  /// That GPU is current.
  GpuState(int ordinal, size_t total_bytes);

  int ordinal;
  Pool pool;
  std::unique_ptr<ReleaseQueue::Gpu> driver;
  ReleaseQueue releases;
  std::unique_ptr<Pool> pinned;
  /// An event that was never recorded counts as complete.
  cudaEvent_t completed = LazyEvent().get();
  ObjectPool<StagingBuffer> staging{32};
  ObjectPool<LargeStaging> large_staging{2};
  ObjectPool<Ring> rings{4};
  ObjectPool<DownloadBuffer> downloads{16};
  ObjectPool<LazyStream> streams{64};
};

/// With no ordinal: that of the calling thread's current GPU.
GpuState& gpu_state(std::optional<int> ordinal);

/// An account of parquetry's own memory on that GPU.
std::shared_ptr<Account> open_gpu_account(GpuState& gpu);

}  // namespace parquetry
