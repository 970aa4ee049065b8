#include "api/training.hpp"

#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "column/concatenate.hpp"
#include "column/gather.hpp"
#include "column/side_device.hpp"
#include "device/launch.hpp"

namespace parquetry {

TableData gather_tables(std::span<const TableData> tables, std::span<uint64_t> rows,
                        const ReadOptions& options) {
  const TableData& first = tables.front();
  const auto device = open_device(
      {.device = first.device.name(), .stream = options.stream, .allocator = options.allocator});
  std::vector<HostVector<Array>> parts;
  for (const TableData& table : tables) parts.push_back(table.columns);
  const HostVector<Array> all = concatenate(*device, *first.schema, std::move(parts));
  const Memory borrowed(Memory(), reinterpret_cast<uint8_t*>(rows.data()));
  TableData result{
      .schema = first.schema,
      .columns = gather(*device, *first.schema, all, DeviceArray<uint64_t>(borrowed, rows.size())),
      .rows = std::ssize(rows),
      .device = first.device};
  device->wait();
  return result;
}

TableData look_up(const TableData& column, const Vocabulary& vocabulary) {
  const Field& field = column.schema->fields.at(0);
  if (field.is_dictionary() || field.layout() != Layout::kString) {
    throw std::invalid_argument("only strings can be looked up");
  }
  const Array& strings = column.columns[0];
  const SideDevice device(column.device);
  Array ids{.length = column.rows,
            .values = allocate_buffer(*device, column.rows * sizeof(int64_t))};
  launch(*device,
         LookUpStrings{vocabulary,
                       {strings.offsets.memory.get(), strings.large || field.type.large},
                       strings.values.memory.get(),
                       reinterpret_cast<int64_t*>(ids.values.memory.get())},
         column.rows);
  device->wait();

  auto schema = std::make_shared<Schema>();
  schema->fields.push_back({.name = field.name});
  schema->fields[0].set_type({TypeId::kInt64});
  TableData result{.schema = std::move(schema), .rows = column.rows, .device = column.device};
  result.columns.push_back(std::move(ids));
  return result;
}

}  // namespace parquetry
