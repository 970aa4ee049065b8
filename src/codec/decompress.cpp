#include "codec/decompress.hpp"

#include "codec/host_route.hpp"
#include "codec/in_lanes.hpp"

namespace parquetry {

void decompress_pages(Device& device, const HostSource& input,
                      std::span<const CompressedPage> pages, FaultSink faults) {
  // On a CPU, a thread for each page is faster.
  if (!device.id().is_gpu()) return decompress_on_host(device, input, pages, faults);
  decompress_on_host(device, input, decompress_in_lanes(device, pages, faults), faults);
}

}  // namespace parquetry
