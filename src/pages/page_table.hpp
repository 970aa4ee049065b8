// One flat table of the pages of all chunks, in the chunks' order.
#pragma once

#include <span>
#include <vector>

#include "device/device.hpp"
#include "device/fault.hpp"
#include "fetch/input.hpp"
#include "pages/stored_page.hpp"
#include "plan/plan.hpp"

namespace parquetry {

struct PageTable {
  DeviceArray<WaveChunk> chunks;
  DeviceArray<StoredPage> pages;
  /// Each chunk's first page, and last the number of pages.
  DeviceArray<uint64_t> first_pages;
  bool may_have_checksums = false;
  /// Of all chunks, decompressed. They guide how finely work is cut.
  uint64_t bytes = 0;
  uint64_t entries = 0;

  /// For each page its decompressed bytes, or null. Empty if no chunk is compressed.
  DeviceArray<const uint8_t*> decompressed;
  Memory decompressed_memory;
};

/// Walks the chunks' page headers. `ranges` has each chunk's range in the file.
PageTable find_pages(Device& device, std::span<const WaveChunk> chunks,
                     std::span<const ChunkRange> ranges, const RowSelection& selection,
                     FaultSink faults);

/// Verifies the wanted pages' checksums and decompresses their bodies.
void unpack_pages(Device& device, const Input& input, std::span<const WaveChunk> chunks,
                  std::span<const ChunkRange> ranges, PageTable& table, FaultSink faults);

}  // namespace parquetry
