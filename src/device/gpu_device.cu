#include <nvtx3/nvToolsExt.h>

#include <cstring>
#include <cub/block/block_scan.cuh>
#include <cub/device/device_scan.cuh>
#include <utility>

#include "device/device_base.hpp"
#include "device/gpu.hpp"
#include "device/queue_kernel.cuh"
#include "device/slices.hpp"
#include "device/transfer.cuh"

namespace parquetry {
namespace {

struct NvtxRange {
  explicit NvtxRange(const char* name) { nvtxRangePushA(name); }
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
  ~NvtxRange() { nvtxRangePop(); }
};

constexpr size_t kMostKernelCopy = 64 << 10;
constexpr uint32_t kCopyThreads = 256;

__global__ void copy_words(uint8_t* target, const uint8_t* source, size_t bytes) {
  follow_previous_kernel();
  size_t at = (size_t{blockIdx.x} * kCopyThreads + threadIdx.x) * sizeof(uint64_t);
  if (at + sizeof(uint64_t) <= bytes) {
    *reinterpret_cast<uint64_t*>(target + at) = *reinterpret_cast<const uint64_t*>(source + at);
  } else {
    for (; at < bytes; ++at) target[at] = source[at];
  }
}

constexpr uint32_t kSumThreads = 512;
constexpr uint32_t kSumsPerThread = 8;

/// For a sum that fits one thread block. cub::DeviceScan takes two launches for any.
__global__ void __launch_bounds__(kSumThreads) sum_in_block(uint64_t* values, uint32_t count) {
  using Scan = cub::BlockScan<uint64_t, kSumThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  follow_previous_kernel();
  const uint32_t first = threadIdx.x * kSumsPerThread;
  uint64_t own[kSumsPerThread];
  for (uint32_t i = 0; i < kSumsPerThread; ++i) own[i] = first + i < count ? values[first + i] : 0;
  Scan(storage).ExclusiveSum(own, own);
  for (uint32_t i = 0; i < kSumsPerThread; ++i) {
    if (first + i < count) values[first + i] = own[i];
  }
}

/// What a GpuDevice needs before its base class is made, and until that has closed its account.
struct GpuScope {
  GpuScope(int ordinal, Stream given, bool wants_own_stream)
      : current(ordinal),
        own_stream(wants_own_stream ? borrow_stream({ordinal}) : nullptr),
        chosen_stream(wants_own_stream ? own_stream.get() : given) {
    // That handle means another stream on each thread, so it can't be passed on to other threads.
    if (given == cudaStreamPerThread) wait_for_stream(ordinal, given);
  }

  CurrentGpu current;
  std::shared_ptr<CUstream_st> own_stream;
  /// The default stream, if all our own are in use.
  Stream chosen_stream;
};

class GpuDevice final : private GpuScope, public DeviceBase {
 public:
  GpuDevice(GpuState& gpu, const ReadOptions& options, bool wants_own_stream)
      : GpuScope(gpu.ordinal, options.stream, wants_own_stream),
        DeviceBase({gpu.ordinal}, chosen_stream, options.profile,
                   options.allocator ? open_account(options.allocator, chosen_stream, &gpu.releases)
                                     : open_gpu_account(gpu)),
        gpu_(gpu),
        staging_(gpu.staging.try_acquire()),
        allocates_on_stream_(options.allocator != nullptr) {
    idle_ = own_stream != nullptr;
  }

  /// A side stream, which is its staging buffer's.
  GpuDevice(GpuDevice& parent, ObjectPool<StagingBuffer>::Handle staging)
      : GpuScope(parent.gpu_.ordinal, staging->stream.get(), false),
        DeviceBase(parent.id(), chosen_stream, nullptr, open_side_account([&parent](size_t bytes) {
                     return parent.allocate_for_side_stream(bytes);
                   })),
        gpu_(parent.gpu_),
        staging_(std::move(staging)) {}

  ~GpuDevice() override {
    if (!idle_ && cudaStreamSynchronize(stream()) != cudaSuccess) cudaGetLastError();
  }

  std::unique_ptr<Device> side_stream() override {
    ObjectPool<StagingBuffer>::Handle staging = gpu_.staging.try_acquire();
    if (staging == nullptr) return nullptr;
    return std::make_unique<GpuDevice>(*this, std::move(staging));
  }

  void upload(void* target, const void* source, size_t bytes) override {
    if (bytes == 0) return;
    if (uint8_t* staged = stage(bytes)) {
      copy_on_host(staged, source, bytes);
      return copy(target, staged, bytes);
    }
    const std::vector<StagingSlice> slices = cut_into_slices(static_cast<uint8_t*>(target), bytes);
    Device::upload_slices(slices, [&](size_t index, uint8_t* slice) {
      const uint8_t* from = static_cast<const uint8_t*>(source) + index * StagingSlice::kBestSize;
      std::memcpy(slice, from, slices[index].size);
    });
  }

  void download(void* target, const void* source, size_t bytes) override {
    if (bytes == 0) return wait();
    if (uint8_t* staged = stage(bytes)) {
      copy(staged, source, bytes);
      wait();
      return copy_on_host(target, staged, bytes);
    }
    wait();
    const Download whole{static_cast<const uint8_t*>(source),
                         {static_cast<uint8_t*>(target), bytes}};
    copy_from_gpu(id(), {&whole, 1});
  }

  void upload_slices(std::span<const StagingSlice> slices, const FillSlice& pack,
                     const UploadWatch& watch) override {
    if (slices.empty()) return;
    uint8_t* staged = slices.size() == 1 ? stage(slices[0].size) : nullptr;
    if (staged == nullptr) return upload_through_ring(gpu_, stream(), slices, pack, watch);
    pack(0, staged);
    demote({staged, slices[0].size});
    copy(slices[0].target, staged, slices[0].size);
    watch(0);
  }

  void upload_parts(std::span<const StagingSlice> slices, const FillSlice& pack,
                    const UploadParts& parts) override {
    const auto never = [&](size_t /*arrived*/) { return slices.size(); };
    upload_through_ring(gpu_, stream(), slices, pack, never, parts);
  }

  void fill(void* target, uint8_t byte, size_t bytes) override {
    if (bytes != 0) check_cuda(cudaMemsetAsync(target, byte, bytes, stream()));
  }

  void exclusive_sum(uint64_t* values, size_t count) override {
    if (count == 0) return;
    if (count <= size_t{kSumThreads} * kSumsPerThread) {
      return queue_kernel(sum_in_block, {1, kSumThreads}, stream(), values,
                          static_cast<uint32_t>(count));
    }
    size_t bytes = 0;
    check_cuda(cub::DeviceScan::ExclusiveSum(nullptr, bytes, values, values, count, stream()));
    const Memory scratch = allocate(bytes);
    check_cuda(
        cub::DeviceScan::ExclusiveSum(scratch.get(), bytes, values, values, count, stream()));
  }

  void wait() override {
    if (!idle_) check_cuda(cudaStreamSynchronize(stream()));
    idle_ = true;
    staged_bytes_ = large_staged_bytes_ = 0;
    account().settle();
    release_order_.finished();
  }

  void step(const char* name, const std::function<void()>& work) override {
    const NvtxRange range(name);
    DeviceBase::step(name, work);
  }

 private:
  /// It waits, as this stream may still use the block, or an allocator may have queued work on it.
  Memory allocate_for_side_stream(size_t bytes) {
    Memory memory = allocate(bytes);
    if (allocates_on_stream_) idle_ = false;
    wait();
    return memory;
  }

  /// Pinned memory that is the caller's until the next wait; null if there is no room.
  uint8_t* stage(size_t bytes) {
    if (uint8_t* staged = cut_from(staging_, staged_bytes_, bytes)) return staged;
    if (large_staging_ == nullptr && bytes <= LargeStaging::kSize) {
      large_staging_ = gpu_.large_staging.try_acquire();
    }
    return cut_from(large_staging_, large_staged_bytes_, bytes);
  }

  template <class Handle>
  static uint8_t* cut_from(const Handle& buffer, size_t& used, size_t bytes) {
    if (buffer == nullptr || bytes > buffer->memory.size() - used) return nullptr;
    return buffer->memory.bytes() + std::exchange(used, used + round_up(bytes, Pool::kAlignment));
  }

  /// Between pinned memory and the GPU's. A kernel neither queues behind long uploads, nor
  /// pays for switching to a copy engine and back.
  void copy(void* target, const void* source, size_t bytes) {
    if (bytes > kMostKernelCopy ||
        (reinterpret_cast<uintptr_t>(target) | reinterpret_cast<uintptr_t>(source)) %
                sizeof(uint64_t) !=
            0) {
      return check_cuda(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream()));
    }
    const auto blocks = static_cast<uint32_t>(bytes / sizeof(uint64_t) / kCopyThreads + 1);
    queue_kernel(copy_words, {blocks, kCopyThreads}, stream(), static_cast<uint8_t*>(target),
                 static_cast<const uint8_t*>(source), bytes);
  }

  GpuState& gpu_;
  /// Null where many reads run at once. Their copies then go through a ring.
  ObjectPool<StagingBuffer>::Handle staging_;
  size_t staged_bytes_ = 0;
  /// Acquired when the other has no room.
  ObjectPool<LargeStaging>::Handle large_staging_;
  size_t large_staged_bytes_ = 0;
  bool allocates_on_stream_ = false;
  ReleaseQueue::OwnStream release_order_{gpu_.releases, idle_};
};

}  // namespace

bool has_dependent_launch() {
  // Code for an older GPU may have been compiled for this one, so the GPU alone doesn't tell.
  thread_local int known_gpu = -1;
  thread_local bool has = false;
  int gpu = 0;
  check_cuda(cudaGetDevice(&gpu));
  if (gpu == known_gpu) return has;
  cudaFuncAttributes built{};
  check_cuda(cudaFuncGetAttributes(&built, copy_words));
  known_gpu = gpu;
  return has = built.ptxVersion >= 90;
}

std::unique_ptr<Device> open_gpu_device(std::optional<int> ordinal, const ReadOptions& options,
                                        bool reads_gpu_buffer) {
  const bool independent = options.stream == nullptr && !reads_gpu_buffer && !options.allocator;
  return std::make_unique<GpuDevice>(gpu_state(ordinal), options,
                                     independent || options.stream == cudaStreamPerThread);
}

void copy_within_gpu(Device& device, void* target, const void* source, size_t bytes) {
  if (bytes == 0) return;
  check_cuda(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDeviceToDevice, device.stream()));
}

}  // namespace parquetry
