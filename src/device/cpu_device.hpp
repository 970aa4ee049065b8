#pragma once

#include "device/device.hpp"

namespace parquetry {

std::unique_ptr<Device> open_cpu_device(const ReadOptions& options);

}  // namespace parquetry
