#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "device/gpu.hpp"
#include "device/host_memory.hpp"
#include "device/ring.cuh"

namespace parquetry {
namespace {

struct DestroyEvent {
  void operator()(cudaEvent_t event) const noexcept { cudaEventDestroy(event); }
};
using Event = std::unique_ptr<CUevent_st, DestroyEvent>;

Event record_event(cudaStream_t stream) {
  cudaEvent_t made = nullptr;
  check_cuda(cudaEventCreateWithFlags(&made, cudaEventDisableTiming));
  Event event(made);
  check_cuda(cudaEventRecord(made, stream));
  return event;
}

/// One thread's part of the ring.
class Courier {
 public:
  /// Nothing is written before `ready`: queued work may still use the targets' memory.
  Courier(GpuState& gpu, cudaEvent_t ready)
      : current_(gpu.ordinal), slots_(gpu.ring.borrow()), ready_(ready) {}
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;

  ~Courier() {
    for (cudaStream_t stream : copying_) {
      if (stream != nullptr) cudaStreamSynchronize(stream);
    }
  }

  void carry(const Parcel& parcel, size_t index, const PackParcel& pack) {
    if (parcel.size <= PinnedSlot::kSize) {
      pack(index, next_slot());
      return send(parcel.target, parcel.size);
    }
    const Memory whole = allocate_on_host(parcel.size);
    pack(index, whole.get());
    for (size_t offset = 0; offset < parcel.size; offset += Parcel::kBestSize) {
      const size_t size = lesser(Parcel::kBestSize, parcel.size - offset);
      std::memcpy(next_slot(), whole.get() + offset, size);
      send(parcel.target + offset, size);
    }
  }

  void finish() {
    for (cudaStream_t& stream : copying_) wait_for(stream);
  }

 private:
  static void wait_for(cudaStream_t& stream) {
    if (stream != nullptr) check_cuda(cudaStreamSynchronize(std::exchange(stream, nullptr)));
  }

  uint8_t* next_slot() {
    wait_for(copying_[sent_ % 2]);
    return (*slots_)[sent_ % 2].bytes();
  }

  void send(uint8_t* target, size_t size) {
    PinnedSlot& slot = (*slots_)[sent_ % 2];
    cudaStream_t stream = copying_[sent_ % 2] = slot.stream();
    if (sent_ < 2) check_cuda(cudaStreamWaitEvent(stream, ready_, 0));
    check_cuda(cudaMemcpyAsync(target, slot.bytes(), size, cudaMemcpyHostToDevice, stream));
    ++sent_;
  }

  CurrentGpu current_;
  Stock<GpuState::SlotPair>::Loan slots_;
  cudaEvent_t ready_;
  /// Each slot's stream while its copy may be under way, else null.
  std::array<cudaStream_t, 2> copying_{};
  size_t sent_ = 0;
};

}  // namespace

void deliver_through_ring(GpuState& gpu, cudaStream_t stream, std::span<const Parcel> parcels,
                          const PackParcel& pack) {
  const Event ready = record_event(stream);
  const auto cores = static_cast<size_t>(tbb::this_task_arena::max_concurrency());
  const size_t threads = std::min({parcels.size(), cores, GpuState::kRingThreads});
  std::atomic<size_t> next = 0;
  tbb::parallel_for(size_t{0}, threads, [&](size_t /*thread*/) {
    if (next >= parcels.size()) return;
    try {
      Courier courier(gpu, ready.get());
      for (size_t index = next++; index < parcels.size(); index = next++) {
        courier.carry(parcels[index], index, pack);
      }
      courier.finish();
    } catch (...) {
      next = parcels.size();
      throw;
    }
  });
}

void copy_from_gpu(DeviceId gpu, std::optional<Stream> after, const uint8_t* source,
                   std::span<uint8_t> target) {
  GpuState& state = gpu_state(gpu.ordinal);
  const CurrentGpu current(gpu.ordinal);
  const auto slot = state.downloads.borrow();
  cudaStream_t stream = after ? *after : slot->stream();
  for (size_t offset = 0; offset < target.size(); offset += PinnedSlot::kSize) {
    const size_t size = lesser(PinnedSlot::kSize, target.size() - offset);
    check_cuda(
        cudaMemcpyAsync(slot->bytes(), source + offset, size, cudaMemcpyDeviceToHost, stream));
    check_cuda(cudaStreamSynchronize(stream));
    std::memcpy(target.data() + offset, slot->bytes(), size);
  }
}

}  // namespace parquetry
