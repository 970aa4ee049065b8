// A fetch from inputs of which some are remote.
#pragma once

#include "io/fetch.hpp"

namespace parquetry {

/// Extents of an input, and the device memory in which they have their places.
struct RemoteCopy {
  const Input& input;
  std::span<const Fetch::Extent> extents;
  uint8_t* memory;
};

/// Makes the copies, the earlier ones first, and calls use(i) on some host thread once copy i has
/// arrived. Neighbouring bytes share a request, whichever copies they are for. The host keeps no
/// reply, and holds at most the blocks that are in flight.
void fetch_remote(Device& device, std::span<const RemoteCopy> copies,
                  const std::function<void(size_t)>& use);

}  // namespace parquetry
