// Our own decompressors, which are parallel inside a page. They run on either device.
#pragma once

#include <span>

#include "decompress/decompress.hpp"

namespace parquetry {

/// Whether decompress_in_lanes takes pages of this codec.
constexpr bool has_lane_decompressor(Codec codec) {
  return codec == Codec::kSnappy || codec == Codec::kLz4Raw || codec == Codec::kZstd;
}

/// Queues filling each page's target, or raising its fault. Both sizes are from 1 to 2^31 - 1.
void decompress_in_lanes(Device& device, std::span<const CompressedPage> pages, FaultSink faults);

}  // namespace parquetry
