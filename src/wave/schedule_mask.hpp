// Which families of pages take the level pre-pass.
#pragma once

#include "device/device.hpp"

namespace parquetry {

/// The option, or else PARQUETRY_LEVEL_PREPASS, or else the device's default. A malformed mask
/// throws std::invalid_argument.
uint32_t resolve_prepass_mask(const ReadOptions& options, DeviceId device);

}  // namespace parquetry
