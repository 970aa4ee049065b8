#include "device/thread_upload.hpp"
#include "device/transfer.cuh"

namespace parquetry {
namespace {

struct UploadBuffer {
  PinnedMemory memory{ThreadUpload::kBufferSize};
};

}  // namespace

Memory borrow_upload_buffer(DeviceId gpu) {
  // One for each connection to two servers. All GPUs share them, and they last as long as the
  // process.
  static auto& buffers = *new ObjectPool<UploadBuffer>(256);
  ObjectPool<UploadBuffer>::Handle buffer = buffers.try_acquire();
  if (buffer == nullptr) return nullptr;
  const CurrentGpu current(gpu.ordinal);
  uint8_t* bytes = buffer->memory.bytes();
  return {std::shared_ptr<UploadBuffer>(std::move(buffer)), bytes};
}

void copy_to_gpu(DeviceId gpu, Stream stream, const uint8_t* source,
                 std::span<const StagingSlice> targets) {
  const CurrentGpu current(gpu.ordinal);
  cudaError_t status = cudaSuccess;
  for (const auto& [target, size] : targets) {
    demote({source, size});
    status = cudaMemcpyAsync(target, source, size, cudaMemcpyHostToDevice, stream);
    if (status != cudaSuccess) break;
    source += size;
  }
  // Also after a failure, as earlier copies still use the buffer.
  check_cuda(cudaStreamSynchronize(stream));
  check_cuda(status);
}

}  // namespace parquetry
