#include "device/thread_upload.hpp"

#include <algorithm>
#include <cstring>

#include "device/account.hpp"

namespace parquetry {

void ThreadUpload::add(uint8_t* target, std::span<const uint8_t> bytes) {
  if (!device_.is_gpu() && !kGpuForms) {
    std::ranges::copy(bytes, target);
    return;
  }
  if (buffer_ == nullptr && device_.is_gpu()) buffer_ = borrow_upload_buffer(device_);
  if (buffer_ == nullptr) buffer_ = allocate_on_host(kBufferSize);
  while (!bytes.empty()) {
    const size_t size = std::min(bytes.size(), kBufferSize - filled_);
    std::memcpy(buffer_.get() + filled_, bytes.data(), size);
    if (targets_.empty() || targets_.back().target + targets_.back().size != target)
      targets_.push_back({target, 0});
    targets_.back().size += size;
    filled_ += size;
    target += size;
    bytes = bytes.subspan(size);
    if (filled_ == kBufferSize) flush();
  }
}

void ThreadUpload::flush() {
  if (filled_ == 0) return;
  const uint8_t* source = buffer_.get();
  if (device_.is_gpu()) {
    copy_to_gpu(device_, stream_, source, targets_);
  } else {
    for (const auto& [target, size] : targets_) {
      std::memcpy(target, source, size);
      source += size;
    }
  }
  filled_ = 0;
  targets_.clear();
}

}  // namespace parquetry
