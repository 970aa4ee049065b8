// Brings column chunks to where the device can read them.
#pragma once

#include <span>
#include <vector>

#include "fetch/input.hpp"
#include "plan/plan.hpp"

namespace parquetry {

struct FetchedChunks {
  /// Each chunk's first byte on the device, with initialised slack around it (loads.hpp).
  std::vector<const uint8_t*> starts;
  /// Null where the input is read in place.
  Memory memory;
};

/// Work queued on `device` after this call sees the bytes.
FetchedChunks fetch_chunks(Device& device, const Input& input, std::span<const ChunkRange> chunks);

}  // namespace parquetry
