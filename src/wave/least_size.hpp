#pragma once

#include "wave/decode_wave.hpp"

namespace parquetry {

/// A few bytes of levels can claim more values than any memory holds, and counting those would take
/// minutes. For such a wave this throws LimitError first, unless the least that it needs fits.
void require_least_size(Device& device, const WaveRequest& request);

}  // namespace parquetry
