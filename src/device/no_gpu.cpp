// The GPU's functions, for a build without CUDA.
#if !PARQUETRY_CUDA

#include "device/gpu.hpp"
#include "device/thread_upload.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

[[noreturn]] void refuse() {
  throw DeviceError("no GPU can be used: this parquetry was built without CUDA");
}

}  // namespace

std::unique_ptr<Device> open_gpu_device(std::optional<int> /*ordinal*/,
                                        const ReadOptions& /*options*/, bool /*reads_gpu_buffer*/) {
  refuse();
}

DeviceId gpu_holding(const void* /*address*/) { refuse(); }

void copy_from_gpu(DeviceId /*gpu*/, std::optional<Stream> /*after*/, const uint8_t* /*source*/,
                   std::span<uint8_t> /*target*/) {
  refuse();
}

void copy_from_gpu(DeviceId /*gpu*/, std::span<const Download> /*copies*/) { refuse(); }

Memory allocate_pinned(DeviceId /*gpu*/, size_t /*bytes*/) { refuse(); }

void copy_to_pinned(DeviceId /*gpu*/, std::span<const Download> /*copies*/) { refuse(); }

void wait_if_per_thread_stream(Stream /*stream*/, const void* /*buffer*/) {}

void copy_within_gpu(Device& /*device*/, void* /*target*/, const void* /*source*/,
                     size_t /*bytes*/) {
  refuse();
}

Memory borrow_upload_buffer(DeviceId /*gpu*/) { refuse(); }

void copy_to_gpu(DeviceId /*gpu*/, Stream /*stream*/, const uint8_t* /*source*/,
                 std::span<const StagingSlice> /*targets*/) {
  refuse();
}

void* completed_event(DeviceId /*gpu*/) { refuse(); }

int gpu_count() { refuse(); }

size_t free_gpu_memory(DeviceId /*gpu*/) { refuse(); }

std::shared_ptr<CUstream_st> borrow_stream(DeviceId /*gpu*/) { refuse(); }

void release_unused_gpu_memory() {}

}  // namespace parquetry

#endif
