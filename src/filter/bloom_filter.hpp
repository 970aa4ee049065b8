// Split-block bloom filters, of which only the blocks that are asked about are read.
#pragma once

#include <span>

#include "filter/chunk_notes.hpp"

namespace parquetry {

/// False only if the chunk's bloom filter proves that it has none of these PLAIN values.
bool may_have_any(const ChunkNotes& chunk, std::span<const std::string> values);

}  // namespace parquetry
