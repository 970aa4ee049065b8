// What code without CUDA's headers may ask of the GPUs. Each call throws a DeviceError that says
// why, where no GPU can be used.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "device/device.hpp"

namespace parquetry {

/// With no ordinal: the calling thread's current GPU. With no stream it takes one of its own,
/// unless a GPU buffer or an allocator ties it to the default stream.
std::unique_ptr<Device> open_gpu_device(std::optional<int> ordinal, const ReadOptions& options,
                                        bool reads_gpu_buffer);

/// Throws std::invalid_argument if `address` is not in a GPU's memory.
DeviceId gpu_holding(const void* address);

/// Copies from a GPU and waits: after the work queued on `after` if given, else at once. Any thread
/// may call it, also while it packs a slice.
void copy_from_gpu(DeviceId gpu, std::optional<Stream> after, const uint8_t* source,
                   std::span<uint8_t> target);

/// cudaStreamPerThread means another stream on each thread. So the caller's thread must wait for
/// it before another thread reads `buffer`. This does nothing for any other stream.
void wait_if_per_thread_stream(Stream stream, const void* buffer);

struct Download {
  const uint8_t* source = nullptr;
  std::span<uint8_t> target;
};

/// Makes these copies at once, on the host's threads, and waits for them.
void copy_from_gpu(DeviceId gpu, std::span<const Download> copies);

/// Host memory for copy_to_pinned(); null if too much is pinned already.
Memory allocate_pinned(DeviceId gpu, size_t bytes);

/// Makes these copies at once, and sleeps until they have ended.
void copy_to_pinned(DeviceId gpu, std::span<const Download> copies);

/// Queues a copy.
void copy_within_gpu(Device& device, void* target, const void* source, size_t bytes);

/// A cudaEvent_t* that lasts as long as the process, and makes nothing wait.
void* completed_event(DeviceId gpu);

/// It makes no context on any of them.
int gpu_count();

size_t free_gpu_memory(DeviceId gpu);

/// A stream that doesn't wait for the default one; null if all are in use. It lasts as long as the
/// process, since a caller's allocator may remember it.
std::shared_ptr<CUstream_st> borrow_stream(DeviceId gpu);

/// Does nothing where no GPU was used.
void release_unused_gpu_memory();

}  // namespace parquetry
