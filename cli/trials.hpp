// Runs decoding only to see whether it fails.
#pragma once

#include <algorithm>

#include "device/device.hpp"

namespace parquetry::cli {

struct Trials {
  /// Their device and checkpoint.
  const ReadOptions& options;
  size_t memory_limit = 0;

  /// Work that can be split gets less memory, as more would be no faster. `held` bytes count too.
  void run(bool can_split, size_t held, const std::function<void(Device&)>& work) const {
    constexpr size_t kEnoughToShare = size_t{1} << 30;
    options.checkpoint();
    const std::unique_ptr<Device> device = open_device(options);
    device->limit_memory(std::min(memory_limit, can_split ? kEnoughToShare + held : SIZE_MAX),
                         held);
    work(*device);
    device->wait();
  }
};

}  // namespace parquetry::cli
