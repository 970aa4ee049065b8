#include "api/engines.hpp"

#include "column/host_copy.hpp"
#include "column/side_device.hpp"
#include "column/string_views.hpp"

namespace parquetry {

TableData batch_for_engine(const TableData& batch, std::span<const size_t> viewed) {
  TableData result = batch;
  const SideDevice device(batch.device);
  for (const size_t index : viewed) {
    const Field& field = batch.schema->fields.at(index);
    if (!field.is_dictionary() && field.layout() == Layout::kString)
      make_views(*device, result.columns[index]);
  }
  device->wait();
  // The engine needs the host's threads, and soon drops most batches.
  return batch.device.is_gpu() ? copy_to_host(result, HostMemory::kPinned) : result;
}

}  // namespace parquetry
