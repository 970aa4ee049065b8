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
  uint64_t decompressed_bytes = 0;

  /// For each page its decompressed bytes, or null. Empty if no chunk is compressed.
  DeviceArray<const uint8_t*> decompressed;
  std::vector<Memory> decompressed_memory;
};

/// Chunks on the device, each with its range in the file.
struct WaveChunks {
  std::span<const WaveChunk> chunks;
  std::span<const ChunkRange> ranges;
};

/// Walks the chunks' page headers. Once the walk is queued, the host has time to spare: it then
/// calls `prepare`, which gives the place for faults.
PageTable find_pages(Device& device, const WaveChunks& source, const RowSelection& selection,
                     const std::function<FaultSink()>& prepare);

/// For each page of a table: its decompressed bytes, or null.
using PageBodies = HostVector<const uint8_t*>;

/// Decompresses those of the wanted `pages`, the host's copy of the table, that have no body yet.
void decompress_bodies(Device& device, const Input& input, const WaveChunks& source,
                       std::span<const StoredPage> pages, PageTable& table, PageBodies& bodies,
                       FaultSink faults);

/// Verifies the wanted pages' checksums and decompresses them. `bodies` is empty, or has those
/// that are done already.
void unpack_pages(Device& device, const Input& input, const WaveChunks& source, PageTable& table,
                  PageBodies bodies, FaultSink faults);

}  // namespace parquetry
