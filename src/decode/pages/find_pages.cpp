#include <cmath>
#include <numeric>

#include "base/host_threads.hpp"
#include "decode/index/chain_walk.hpp"
#include "decode/pages/page_chain.hpp"
#include "decode/pages/page_table.hpp"
#include "device/bundle.hpp"

namespace parquetry {
namespace {

/// More searches read more bytes, and fewer make each walk longer. The sum of both times is least
/// where the pages between searches grow as the square root of the batch's bytes.
uint64_t pages_per_search(DeviceId device, uint64_t bytes) {
  constexpr double kBytesPerHeader = 5e6;
  if (!device.is_gpu() && !kGpuForms) return 128;
  return std::clamp<uint64_t>(std::llround(std::sqrt(static_cast<double>(bytes) / kBytesPerHeader)),
                              3, 16);
}

/// The search of a large page is shared by many small segments.
Cut<uint64_t> cut_chunk(const ChunkRange& range, uint64_t pages_per_search) {
  constexpr uint64_t kLargestSegment = 16 << 10;
  const uint64_t pages = likely_pages(range.pages, range.size, range.num_values);
  const uint64_t size = std::max<uint64_t>(range.size, 1);
  const auto path_blocks = static_cast<uint32_t>(
      divide_up<uint64_t>(std::min(pages + 1, 4 * pages_per_search), kPathBlock));
  if (pages <= pages_per_search + 4) return {size, 0, 1, path_blocks};
  const uint64_t page_size = std::max<uint64_t>((size - range.dictionary_size) / pages, 32);
  const uint64_t period = page_size * pages_per_search;
  const uint64_t segments = divide_up(period, kLargestSegment);
  // A chunk's pages may differ much in size, and a search ends at its first find.
  const uint64_t searched = std::max(page_size + page_size / 4, kLargestSegment);
  return {period / segments, searched, static_cast<uint32_t>(segments), path_blocks};
}

/// The headers that a walk may pass before exact anchors are cheaper. On a GPU those cost a pass
/// over the batch's `bytes`, while all walks run at once.
uint32_t hop_limit(DeviceId device, const Cut<uint64_t>& cut, uint64_t bytes) {
  constexpr uint64_t kGpuBytesPerHop = 1 << 20;
  constexpr uint64_t kCpuBytesPerHop = 256;
  constexpr uint64_t kNoLimit = ~0U;
  if (device.is_gpu() || kGpuForms) {
    return static_cast<uint32_t>(std::clamp<uint64_t>(bytes / kGpuBytesPerHop, 64, kNoLimit));
  }
  if (cut.search_size == 0) return kNoLimit;
  return static_cast<uint32_t>(
      std::clamp<uint64_t>(cut.segment_size * cut.search_period / kCpuBytesPerHop, 512, kNoLimit));
}

}  // namespace

PageTable find_pages(Device& device, const BatchChunks& source, const RowSelection& selection,
                     const std::function<FaultSink()>& prepare) {
  const std::span<const BatchChunk> chunks = source.chunks;
  const auto count = static_cast<uint32_t>(chunks.size());
  PageTable table;
  for (const BatchChunk& chunk : chunks) {
    table.bytes += chunk.size;
    table.num_values += chunk.num_values;
  }
  const uint64_t per_search = pages_per_search(device.id(), table.bytes);

  Bundle bundle;
  const auto chunks_part = bundle.add(chunks);
  const auto cuts_part = bundle.add<Cut<uint64_t>>(count);
  const auto segments_part = bundle.add<uint64_t>(count + 1);
  const auto paths_part = bundle.add<uint64_t>(count + 1);
  const auto pages_part = bundle.add<uint64_t>(count + kChainTotalsWords);
  const std::span cuts = bundle.on_host(cuts_part);
  const std::span segments = bundle.on_host(segments_part);
  const std::span paths = bundle.on_host(paths_part);
  in_blocks(count, kChunksPerTask, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      const Cut<uint64_t> cut = cuts[i] = cut_chunk(source.ranges[i], per_search);
      cuts[i].most_hops = hop_limit(device.id(), cut, table.bytes);
      segments[i + 1] =
          cut.search_size == 0 ? 1 : std::max<uint64_t>(chunks[i].size / cut.segment_size, 1);
      paths[i + 1] = segments[i + 1] * cut.path_blocks;
    }
  });
  const bool has_long_chain = std::ranges::max(segments) >= kLongChain;
  std::partial_sum(segments.begin(), segments.end(), segments.begin());
  std::partial_sum(paths.begin(), paths.end(), paths.begin());
  bundle.upload(device);
  table.chunks = bundle.on_device(chunks_part);
  table.first_pages = bundle.on_device(pages_part);

  const ChainSegments layout{count,
                             item_count(segments.back()),
                             bundle.on_device(segments_part).data(),
                             bundle.on_device(paths_part).data(),
                             table.first_pages.data(),
                             has_long_chain};
  PageChains chains{table.chunks.data(),
                    bundle.on_device(cuts_part).data(),
                    selection,
                    {},
                    &layout.totals()->flags,
                    layout.tables};
  ChainWalk walk(device, chains, layout, paths.back());
  chains.faults = prepare();
  const ChainTotals totals = walk.wait();
  table.may_have_checksums = totals.flags != 0;

  table.pages = {device, totals.table_size};
  chains.pages = table.pages.data();
  walk.emit(chains);
  return table;
}

}  // namespace parquetry
