#include "decompress/decompress.hpp"

#include "decompress/host_route.hpp"

namespace parquetry {

void decompress_pages(Device& device, const Input& input, std::span<const CompressedPage> pages,
                      FaultSink faults) {
  decompress_on_host(device, input, pages, faults);
}

}  // namespace parquetry
