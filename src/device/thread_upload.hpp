// Uploads by threads that each receive their own bytes, at their own pace.
#pragma once

#include <span>
#include <vector>

#include "device/device.hpp"

namespace parquetry {

/// One thread's copies to a device. They go through a small pinned buffer, which stays in the
/// core's cache. No queued work may use their targets.
class ThreadUpload {
 public:
  static constexpr size_t kBufferSize = size_t{512} << 10;

  /// Many threads may share the stream, and wait for each other's work on it.
  ThreadUpload(DeviceId device, Stream stream) : device_(device), stream_(stream) {}

  void add(uint8_t* target, std::span<const uint8_t> bytes);
  /// All that was added has arrived when this returns.
  void flush();

 private:
  DeviceId device_;
  Stream stream_;
  /// Borrowed with the first bytes, so not while a request waits for its reply.
  Memory buffer_;
  size_t filled_ = 0;
  /// Where the buffer's bytes go, in their order.
  std::vector<StagingSlice> targets_;
};

/// Pinned memory of ThreadUpload::kBufferSize; null if all such buffers are in use.
Memory borrow_upload_buffer(DeviceId gpu);

/// Copies the bytes at `source` to the targets in turn, and waits for the stream.
void copy_to_gpu(DeviceId gpu, Stream stream, const uint8_t* source,
                 std::span<const StagingSlice> targets);

}  // namespace parquetry
