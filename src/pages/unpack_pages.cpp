#include <algorithm>

#include "decompress/decompress.hpp"
#include "device/launch.hpp"
#include "pages/clear_gaps.hpp"
#include "pages/page_table.hpp"

namespace parquetry {
namespace {

constexpr size_t kTargetAlignment = 16;
constexpr size_t kSlack = 64;

/// Gives each page its target in one new allocation.
void place_targets(Device& device, std::span<CompressedPage> pages, PageTable& table) {
  size_t size = 0;
  for (const CompressedPage& page : pages)
    size += round_up<size_t>(page.target_size, kTargetAlignment);
  table.bytes = std::max<uint64_t>(table.bytes, size);
  table.decompressed_memory = device.allocate(size + 2 * kSlack);
  uint8_t* next = table.decompressed_memory.get() + kSlack;
  device.fill(next + size - kTargetAlignment, 0, kTargetAlignment + kSlack);
  std::vector<const uint8_t*> targets(table.pages.size());
  for (CompressedPage& page : pages) {
    targets[page.stored.page] = page.target = next;
    next += round_up<size_t>(page.target_size, kTargetAlignment);
  }
  table.decompressed = DeviceArray<const uint8_t*>(device, targets);
  launch(device, ClearGaps{table.decompressed.data()}, targets.size());
}

}  // namespace

void unpack_pages(Device& device, const Input& input, std::span<const WaveChunk> chunks,
                  std::span<const ChunkRange> ranges, PageTable& table, FaultSink faults) {
  const auto has_codec = [](const ChunkRange& range) {
    return range.codec != Codec::kUncompressed;
  };
  if (!table.may_have_checksums && std::ranges::none_of(ranges, has_codec)) return;

  const std::vector<StoredPage> pages = table.pages.download(device);
  std::vector<ChecksummedPage> checksummed;
  std::vector<CompressedPage> compressed;
  compressed.reserve(pages.size());
  for (uint32_t index = 0; index < pages.size(); ++index) {
    const StoredPage& page = pages[index];
    if (!page.wanted) continue;
    const PageHeader& header = page.header;
    const ChunkRange& range = ranges[page.chunk];
    const auto body_from = [&](uint32_t skipped) {
      const uint64_t position = page.position + skipped;
      return StoredBytes{chunks[page.chunk].bytes + position,
                         range.offset + static_cast<int64_t>(position),
                         header.compressed_size - skipped, index};
    };
    if (header.has_checksum) checksummed.push_back({body_from(0), header.checksum});
    // A V2 page's levels are never compressed.
    const uint32_t levels = header.repetition_size + header.definition_size;
    if (has_codec(range) && header.compressed && header.compressed_size > levels &&
        header.uncompressed_size > levels) {
      compressed.push_back(
          {body_from(levels), nullptr, header.uncompressed_size - levels, range.codec});
    }
  }
  if (!checksummed.empty()) verify_checksums(device, checksummed, faults);
  if (compressed.empty()) return;
  place_targets(device, compressed, table);
  decompress_pages(device, input, compressed, faults);
}

}  // namespace parquetry
