#include "index/chain_walk.hpp"
#include "pages/page_chain.hpp"
#include "pages/page_table.hpp"

namespace parquetry {
namespace {

/// Without a count in the footer, assume the usual writers' limits on a page.
uint64_t likely_pages(const ChunkRange& range) {
  constexpr int64_t kPageBytes = 1 << 20;
  constexpr int64_t kPageRows = 20'000;
  if (range.pages != 0) return range.pages;
  return 1 + std::max(range.size / kPageBytes, range.entries / kPageRows);
}

/// One header in every few pages is sought. A search may have to cross a whole page, so that of a
/// large page is shared by many small segments.
Cut<uint64_t> cut_chunk(const ChunkRange& range, bool gpu) {
  constexpr uint64_t kLargestSegment = 16 << 10;
  const uint64_t pages_per_search = gpu ? 8 : 256;
  const uint64_t pages = likely_pages(range);
  const uint64_t size = std::max<uint64_t>(range.size, 1);
  if (pages < 2 * pages_per_search) return {size};
  const uint64_t page_size = std::max<uint64_t>(size / pages, 32);
  const uint64_t period = page_size * pages_per_search;
  const uint64_t segments = divide_up(period, kLargestSegment);
  return {period / segments, page_size + page_size / 8 + 256, static_cast<uint32_t>(segments)};
}

}  // namespace

PageTable find_pages(Device& device, std::span<const WaveChunk> chunks,
                     std::span<const ChunkRange> ranges, const RowSelection& selection,
                     FaultSink faults) {
  const auto count = static_cast<uint32_t>(chunks.size());
  PageTable table;
  std::vector<Cut<uint64_t>> cuts(count);
  std::vector<uint64_t> first_segments(count + 1);
  for (uint32_t i = 0; i < count; ++i) {
    cuts[i] = cut_chunk(ranges[i], device.id().is_gpu());
    const uint64_t segments = std::max<uint64_t>(chunks[i].size / cuts[i].segment_size, 1);
    first_segments[i + 1] = first_segments[i] + segments;
    table.bytes += chunks[i].size;
  }
  table.chunks = DeviceArray<WaveChunk>(device, chunks);
  const DeviceArray<Cut<uint64_t>> device_cuts(device, cuts);
  const DeviceArray<uint64_t> device_first_segments(device, first_segments);

  // The checksum flag follows the page count, so that one download brings both.
  table.first_pages = DeviceArray<uint64_t>(device, count + size_t{2});
  uint64_t* totals = table.first_pages.data() + count;
  device.fill(totals + 1, 0, sizeof(uint64_t));
  PageChains chains{table.chunks.data(), device_cuts.data(), selection, faults, totals + 1};
  ChainWalk walk(device, chains, count, device_first_segments.data(), first_segments.back(),
                 table.first_pages.data());
  std::array<uint64_t, 2> found{};
  device.download(found.data(), totals, sizeof(found));
  table.may_have_checksums = found[1] != 0;

  table.pages = DeviceArray<StoredPage>::zeroed(device, found[0]);
  chains.pages = table.pages.data();
  walk.emit(device, chains);
  return table;
}

}  // namespace parquetry
