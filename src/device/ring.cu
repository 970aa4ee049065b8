#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <cstring>
#include <thread>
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

  /// Gives the stream after whose work so far the parcel has arrived.
  cudaStream_t carry(const Parcel& parcel, size_t index, const PackParcel& pack) {
    if (parcel.size <= PinnedSlot::kSize) {
      pack(index, next_slot());
      return send(parcel.target, parcel.size);
    }
    const Memory whole = allocate_on_host(parcel.size);
    pack(index, whole.get());
    cudaStream_t last = nullptr;
    for (size_t offset = 0; offset < parcel.size; offset += Parcel::kBestSize) {
      const size_t size = lesser(Parcel::kBestSize, parcel.size - offset);
      std::memcpy(next_slot(), whole.get() + offset, size);
      last = send(parcel.target + offset, size);
    }
    wait_for(copying_[sent_ % 2]);
    return last;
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

  cudaStream_t send(uint8_t* target, size_t size) {
    PinnedSlot& slot = (*slots_)[sent_ % 2];
    cudaStream_t stream = copying_[sent_ % 2] = slot.stream();
    if (sent_ < 2) check_cuda(cudaStreamWaitEvent(stream, ready_, 0));
    check_cuda(cudaMemcpyAsync(target, slot.bytes(), size, cudaMemcpyHostToDevice, stream));
    ++sent_;
    return stream;
  }

  CurrentGpu current_;
  Stock<GpuState::SlotPair>::Loan slots_;
  cudaEvent_t ready_;
  /// Each slot's stream while its copy may be under way, else null.
  std::array<cudaStream_t, 2> copying_{};
  size_t sent_ = 0;
};

/// Threads take the parcels in order.
class Delivery {
 public:
  Delivery(GpuState& gpu, cudaStream_t stream, std::span<const Parcel> parcels,
           const PackParcel& pack)
      : gpu_(gpu),
        ready_(record_event(stream)),
        parcels_(parcels),
        pack_(pack),
        sent_on_(parcels.size()) {}

  /// Carries parcels until the first `count` have been taken.
  void carry(size_t count) {
    if (next_ >= count) return;
    try {
      Courier courier(gpu_, ready_.get());
      for (size_t index = 0; next_ < count && (index = next_++) < parcels_.size();) {
        sent_on_[index] = courier.carry(parcels_[index], index, pack_);
      }
      courier.finish();
    } catch (...) {
      abandon();
      throw;
    }
  }

  void abandon() {
    abandoned_ = true;
    next_ = parcels_.size();
  }

  /// For the one thread that watches. It carries too, as it may be the only one.
  void report_to(const DeliveryWatch& watch) {
    for (size_t wanted = watch(0); wanted < parcels_.size(); wanted = watch(arrived_)) {
      carry(wanted);
      while (sent_count() < wanted && !abandoned_) std::this_thread::yield();
      await_sent();
      if (abandoned_ || arrived_ == parcels_.size()) return;
    }
  }

 private:
  size_t sent_count() {
    while (sent_ < parcels_.size() && sent_on_[sent_] != nullptr) ++sent_;
    return sent_;
  }

  void await_sent() {
    std::vector<cudaStream_t> awaited;
    for (const size_t sent = sent_count(); arrived_ < sent; ++arrived_) {
      cudaStream_t stream = sent_on_[arrived_];
      if (std::ranges::find(awaited, stream) != awaited.end()) continue;
      check_cuda(cudaStreamSynchronize(stream));
      awaited.push_back(stream);
    }
  }

  GpuState& gpu_;
  Event ready_;
  std::span<const Parcel> parcels_;
  const PackParcel& pack_;
  std::atomic<size_t> next_ = 0;
  std::atomic<bool> abandoned_ = false;
  std::vector<std::atomic<cudaStream_t>> sent_on_;
  /// The watcher's counts, from the first parcel.
  size_t sent_ = 0;
  size_t arrived_ = 0;
};

}  // namespace

void deliver_through_ring(GpuState& gpu, cudaStream_t stream, std::span<const Parcel> parcels,
                          const PackParcel& pack, const DeliveryWatch& watch) {
  const auto cores = static_cast<size_t>(tbb::this_task_arena::max_concurrency());
  const size_t threads =
      std::min({parcels.size(), cores, GpuState::kRingThreads, size_t{tune("THREADS", 16)}});
  Delivery delivery(gpu, stream, parcels, pack);
  tbb::task_group others;
  for (size_t i = 1; i < threads; ++i) others.run([&] { delivery.carry(parcels.size()); });
  try {
    // Else the watch's own parallel loops could take up a courier's long task.
    tbb::this_task_arena::isolate([&] { delivery.report_to(watch); });
    delivery.carry(parcels.size());
  } catch (...) {
    delivery.abandon();
    others.wait();
    throw;
  }
  others.wait();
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
