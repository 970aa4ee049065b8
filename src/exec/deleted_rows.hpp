// Deletion vectors go to the device compressed, and become a mask there.
#pragma once

#include "device/device.hpp"
#include "plan/step.hpp"

namespace parquetry {

/// Queues making a bit for each of the step's rows up to its last range's end, which is set if the
/// row is deleted. Empty if its row groups have no deleted row.
DeviceArray<uint32_t> deleted_rows(Device& device, const Step& step);

}  // namespace parquetry
