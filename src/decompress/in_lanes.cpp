#include "decompress/in_lanes.hpp"

#include <algorithm>
#include <iterator>
#include <vector>

#include "decompress/chain/decompress.hpp"
#include "decompress/lz4/format.hpp"
#include "decompress/snappy/format.hpp"
#include "decompress/zstd/decompress.hpp"

namespace parquetry {
namespace {

void decompress_alike(Device& device, std::span<const CompressedPage> pages, FaultSink faults) {
  switch (pages.front().codec) {
    case Codec::kSnappy:
      return chain::decompress<chain::SnappyFormat>(device, pages, faults);
    case Codec::kLz4Raw:
      return chain::decompress<chain::Lz4Format>(device, pages, faults);
    case Codec::kZstd:
      return zstd::decompress(device, pages, faults, zstd::scratch_budget(pages));
    default:
      throw InternalError("a page was sent to a decompressor that lacks its codec");
  }
}

}  // namespace

void decompress_in_lanes(Device& device, std::span<const CompressedPage> pages, FaultSink faults) {
  if (pages.empty()) return;
  const auto like_first = [&](const CompressedPage& page) { return page.codec == pages[0].codec; };
  if (std::ranges::all_of(pages, like_first)) return decompress_alike(device, pages, faults);
  std::vector<CompressedPage> alike;
  std::vector<CompressedPage> others;
  std::ranges::partition_copy(pages, std::back_inserter(alike), std::back_inserter(others),
                              like_first);
  decompress_alike(device, alike, faults);
  decompress_in_lanes(device, others, faults);
}

}  // namespace parquetry
