#include "decompress/decompress.hpp"

#include <algorithm>
#include <iterator>
#include <vector>

#include "decompress/host_route.hpp"
#include "decompress/in_lanes.hpp"

namespace parquetry {

void decompress_pages(Device& device, const Input& input, std::span<const CompressedPage> pages,
                      FaultSink faults) {
  // On a CPU the codecs' own libraries are faster.
  if (!device.id().is_gpu()) return decompress_on_host(device, input, pages, faults);
  const auto suits_lanes = [](const CompressedPage& page) {
    return has_lane_decompressor(page.codec);
  };
  if (std::ranges::all_of(pages, suits_lanes)) return decompress_in_lanes(device, pages, faults);
  std::vector<CompressedPage> for_lanes;
  std::vector<CompressedPage> for_host;
  std::ranges::partition_copy(pages, std::back_inserter(for_lanes), std::back_inserter(for_host),
                              suits_lanes);
  decompress_in_lanes(device, for_lanes, faults);
  decompress_on_host(device, input, for_host, faults);
}

}  // namespace parquetry
