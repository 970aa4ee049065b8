#include "device/transfer.cuh"

#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <memory>
#include <thread>
#include <vector>

#include "base/cancellation.hpp"
#include "base/host_threads.hpp"
#include "device/account.hpp"
#include "device/gpu.hpp"

namespace parquetry {
namespace {

constexpr size_t kMostThreads = 16;

/// Neighbouring slices that share a slot in the ring.
struct SliceGroup {
  size_t first = 0;
  size_t end = 0;
  size_t size = 0;
  std::atomic<size_t> filled = 0;
  std::atomic<bool> sent = false;
  std::atomic<bool> arrived = false;
  /// Held while one thread asks the driver whether it has arrived.
  std::mutex waiting;
};

/// The link is fastest with long copies, but threads end together only if their pieces are short.
/// So threads fill a group's slices side by side, and the one that completes the group sends it.
class RingUpload {
 public:
  RingUpload(GpuState& gpu, cudaStream_t after, std::span<const StagingSlice> slices,
             const FillSlice& pack, const UploadParts& parts)
      : ordinal_(gpu.ordinal),
        ring_(gpu.rings.try_acquire()),
        stream_(after),
        slices_(slices),
        pack_(pack),
        parts_(parts) {
    group_slices();
    if (ring_ == nullptr) return;
    // Queued work may still use the targets' memory.
    stream_ = ring_->stream.get();
    check_cuda(cudaEventRecord(ring_->slots[0].sent.get(), after));
    check_cuda(cudaStreamWaitEvent(stream_, ring_->slots[0].sent.get(), 0));
  }
  RingUpload(const RingUpload&) = delete;
  RingUpload& operator=(const RingUpload&) = delete;

  ~RingUpload() {
    if (!finished_) cudaStreamSynchronize(stream_);
  }

  /// Takes slices in order, until the first `count` have been taken.
  void work(size_t count) {
    try {
      const CurrentGpu current(ordinal_);
      while (next_ < count) {
        throw_if_cancelled();
        const size_t index = next_++;
        if (index >= slices_.size()) break;
        upload_one(index);
        if (ring_ != nullptr) use_part_ending_at(index + 1);
      }
    } catch (...) {
      abandon();
      throw;
    }
  }

  /// The thread that watches uploads too, as it may be the only one.
  void report_to(const UploadWatch& watch) {
    size_t group = 0;
    size_t wanted = watch(0);
    while (ring_ != nullptr && wanted < slices_.size()) {
      const size_t last = positions_[wanted - 1].group;
      work(groups_[last].end);
      while (group < groups_.size() && (group <= last || has_arrived(group))) await(group++);
      if (abandoned_ || group == groups_.size()) return;
      wanted = watch(groups_[group].first);
    }
  }

  void abandon() {
    abandoned_ = true;
    next_ = slices_.size();
    for (SliceGroup& group : groups_) mark_sent(group);
  }

  void finish() {
    check_cuda(cudaStreamSynchronize(stream_));
    finished_ = true;
    if (ring_ == nullptr) for_long_items(parts_.ends.size(), parts_.use);
  }

 private:
  struct Position {
    size_t group = 0;
    size_t offset = 0;
  };

  /// The first groups are small, so that the link starts early.
  void group_slices() {
    size_t room = Ring::kSlotSize / 8;
    positions_.reserve(slices_.size());
    for (const StagingSlice& slice : slices_) {
      if (groups_.empty() || groups_.back().size + slice.size > room ||
          std::ranges::binary_search(parts_.ends, positions_.size())) {
        if (!groups_.empty()) room = std::min(2 * room, Ring::kSlotSize);
        groups_.emplace_back().first = positions_.size();
      }
      SliceGroup& group = groups_.back();
      positions_.push_back({groups_.size() - 1, group.size});
      group.size += slice.size;
      group.end = positions_.size();
    }
  }

  /// The thread that took a part's last slice uses the part, and the others go on uploading. So no
  /// thread must be woken, and none is idle.
  void use_part_ending_at(size_t end) {
    const auto part = std::ranges::find(parts_.ends, end);
    if (part == parts_.ends.end()) return;
    for (size_t group = 0; group <= positions_[end - 1].group; ++group) await(group);
    if (!abandoned_) parts_.use(part - parts_.ends.begin());
  }

  Ring::Slot& slot_of(size_t group) { return ring_->slots[group % Ring::kSlots]; }

  void upload_one(size_t index) {
    if (ring_ == nullptr) return upload_unpinned(index);
    const Position position = positions_[index];
    SliceGroup& group = groups_[position.group];
    const bool fits = group.size <= Ring::kSlotSize;
    if (!fits) upload_unpinned(index);
    if (position.group >= Ring::kSlots) await(position.group - Ring::kSlots);
    if (abandoned_) return;
    Ring::Slot& slot = slot_of(position.group);
    if (fits) {
      uint8_t* bytes = slot.memory.bytes() + position.offset;
      pack_(index, bytes);
      demote({bytes, slices_[index].size});
    }
    if (++group.filled != group.end - group.first) return;
    if (fits) send(group, slot.memory.bytes());
    check_cuda(cudaEventRecord(slot.sent.get(), stream_));
    mark_sent(group);
  }

  /// For a slice that is larger than a group, and where many reads run at once.
  void upload_unpinned(size_t index) {
    const Memory bytes = allocate_on_host(slices_[index].size);
    pack_(index, bytes.get());
    check_cuda(cudaMemcpyAsync(slices_[index].target, bytes.get(), slices_[index].size,
                               cudaMemcpyHostToDevice, stream_));
  }

  /// Slices whose targets adjoin take one copy.
  void send(const SliceGroup& group, const uint8_t* bytes) {
    for (size_t index = group.first; index < group.end;) {
      StagingSlice run = slices_[index];
      for (++index; index < group.end && slices_[index].target == run.target + run.size; ++index) {
        run.size += slices_[index].size;
      }
      check_cuda(cudaMemcpyAsync(run.target, bytes, run.size, cudaMemcpyHostToDevice, stream_));
      bytes += run.size;
    }
  }

  static void mark_sent(SliceGroup& group) {
    group.sent = true;
    group.sent.notify_all();
  }

  /// Only then may its slot, and that slot's event, be used again.
  void await(size_t index) {
    SliceGroup& group = groups_[index];
    group.sent.wait(false);
    // It takes less long than waking a thread would.
    while (!abandoned_ && !has_arrived(index)) std::this_thread::yield();
  }

  bool has_arrived(size_t index) {
    SliceGroup& group = groups_[index];
    if (group.arrived || !group.sent) return group.arrived;
    const std::unique_lock lock(group.waiting, std::try_to_lock);
    if (!lock || group.arrived) return group.arrived;
    const cudaError_t status = cudaEventQuery(slot_of(index).sent.get());
    if (status == cudaErrorNotReady) {
      cudaGetLastError();
      return false;
    }
    check_cuda(status);
    return group.arrived = true;
  }

  int ordinal_;
  ObjectPool<Ring>::Handle ring_;
  cudaStream_t stream_;
  std::span<const StagingSlice> slices_;
  const FillSlice& pack_;
  const UploadParts& parts_;
  std::deque<SliceGroup> groups_;
  std::vector<Position> positions_;
  std::atomic<size_t> next_ = 0;
  std::atomic<bool> abandoned_ = false;
  bool finished_ = false;
};

/// Each thread that works on it copies one slice out of pinned memory while its next one arrives.
class SlicedDownload {
 public:
  SlicedDownload(DeviceId gpu, std::span<const Download> copies) : gpu_(gpu_state(gpu.ordinal)) {
    for (const auto& [source, target] : copies) {
      for (size_t at = 0; at < target.size(); at += kHalf) {
        slices_.push_back({source + at, target.subspan(at, min_of(kHalf, target.size() - at))});
      }
    }
  }

  [[nodiscard]] size_t slice_count() const { return slices_.size(); }

  void work() {
    const CurrentGpu current(gpu_.ordinal);
    const auto buffer = gpu_.downloads.acquire();
    std::span<uint8_t> arriving = start_next(*buffer, 0);
    for (size_t half = 0; !arriving.empty(); half ^= 1) {
      const std::span<uint8_t> next = start_next(*buffer, half ^ 1);
      check_cuda(cudaEventSynchronize(buffer->filled[half].get()));
      std::memcpy(arriving.data(), buffer->memory.bytes() + half * kHalf, arriving.size());
      arriving = next;
    }
  }

 private:
  static constexpr size_t kHalf = DownloadBuffer::kHalf;

  /// Gives the slice's target, which is empty if no slice is left.
  std::span<uint8_t> start_next(DownloadBuffer& buffer, size_t half) {
    const size_t index = next_++;
    if (index >= slices_.size()) return {};
    const auto& [source, target] = slices_[index];
    check_cuda(cudaMemcpyAsync(buffer.memory.bytes() + half * kHalf, source, target.size(),
                               cudaMemcpyDeviceToHost, buffer.stream.get()));
    check_cuda(cudaEventRecord(buffer.filled[half].get(), buffer.stream.get()));
    return target;
  }

  GpuState& gpu_;
  std::vector<Download> slices_;
  std::atomic<size_t> next_ = 0;
};

void wait_by_event(cudaStream_t stream, unsigned flags) {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | flags));
  const std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> owner(event, cudaEventDestroy);
  check_cuda(cudaEventRecord(event, stream));
  check_cuda(cudaEventSynchronize(event));
}

}  // namespace

void upload_through_ring(GpuState& gpu, cudaStream_t stream, std::span<const StagingSlice> slices,
                         const FillSlice& pack, const UploadWatch& watch,
                         const UploadParts& parts) {
  RingUpload upload(gpu, stream, slices, pack, parts);
  const size_t threads = std::min({slices.size(), host_thread_count(), kMostThreads});
  if (threads == 1) {
    upload.report_to(watch);
    upload.work(slices.size());
    return upload.finish();
  }
  tbb::task_group others;
  try {
    for (size_t i = 1; i < threads; ++i) others.run([&] { upload.work(slices.size()); });
    // Else the watch's own parallel loops could take up one of those long tasks.
    tbb::this_task_arena::isolate([&] { upload.report_to(watch); });
    upload.work(slices.size());
  } catch (...) {
    upload.abandon();
    others.wait();
    throw;
  }
  others.wait();
  upload.finish();
}

void wait_for_stream(int ordinal, cudaStream_t stream) {
  const CurrentGpu current(ordinal);
  wait_by_event(stream, cudaEventDefault);
}

void wait_if_per_thread_stream(Stream stream, const void* buffer) {
  if (stream != cudaStreamPerThread || buffer == nullptr) return;
  wait_for_stream(gpu_holding(buffer).ordinal, stream);
}

void copy_from_gpu(DeviceId gpu, std::optional<Stream> after, const uint8_t* source,
                   std::span<uint8_t> target) {
  if (after) wait_for_stream(gpu.ordinal, *after);
  const Download whole{source, target};
  SlicedDownload(gpu, {&whole, 1}).work();
}

void copy_from_gpu(DeviceId gpu, std::span<const Download> copies) {
  SlicedDownload download(gpu, copies);
  for_long_items(std::min({download.slice_count(), host_thread_count(), kMostThreads}),
                 [&](size_t /*thread*/) { download.work(); });
}

void copy_to_pinned(DeviceId gpu, std::span<const Download> copies) {
  if (copies.empty()) return;
  const CurrentGpu current(gpu.ordinal);
  const auto lender = gpu_state(gpu.ordinal).downloads.acquire();
  cudaStream_t stream = lender->stream.get();
  // No copy may outlast an error, as the caller then frees its target.
  cudaError_t status = cudaSuccess;
  for (const auto& [source, target] : copies) {
    status = cudaMemcpyAsync(target.data(), source, target.size(), cudaMemcpyDeviceToHost, stream);
    if (status != cudaSuccess) break;
  }
  wait_by_event(stream, cudaEventBlockingSync);
  check_cuda(status);
}

}  // namespace parquetry
