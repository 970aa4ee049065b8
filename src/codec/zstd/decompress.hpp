// The host's side of decompressing ZSTD. It waits once for each batch of pages.
#pragma once

#include <span>

#include "codec/decompress.hpp"

namespace parquetry::zstd {

/// Enough for ordinary pages to go in one batch, up to a size that fills a GPU.
uint64_t scratch_budget(std::span<const CompressedPage> pages);

/// Works in batches of at most `budget` bytes of scratch, or of one page that needs more.
void decompress(Device& device, std::span<const CompressedPage> pages, FaultSink faults,
                uint64_t budget);

}  // namespace parquetry::zstd
