#include "parquetry/table.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <vector>

#include "allocator.hpp"
#include "api/columns.hpp"
#include "api/engines.hpp"
#include "api/training.hpp"
#include "capsules.hpp"
#include "interpreter.hpp"

namespace parquetry::python {
namespace {

/// The table as a struct, or else its first column. As a stream, it has that one array.
class OneArray final : public ArraySource {
 public:
  OneArray(Table table, bool whole) : table_(std::move(table)), whole_(whole) {}

  void export_schema(ArrowSchema* out) override {
    const TableData& data = table_.data();
    whole_ ? parquetry::export_schema(data, out)
           : parquetry::export_schema(data.schema->fields.at(0), data.columns.at(0), out);
  }

  void export_next(ArrowDeviceArray* out) override {
    if (std::exchange(given_, true)) return;
    const TableData& data = table_.data();
    whole_ ? export_array(data, out)
           : export_array(data.schema->fields.at(0), data.columns.at(0), data.device, out);
  }

 private:
  Table table_;
  bool whole_;
  bool given_ = false;
};

nb::capsule export_type(const Table& table, bool whole) {
  ArrowHandle<ArrowSchema> schema;
  OneArray(table, whole).export_schema(schema.get());
  return schema_capsule(std::move(schema));
}

/// A device array, or else a host array, for which the table must be on the CPU.
nb::tuple array_capsules(const Table& table, bool whole, bool device_array) {
  ArrowHandle<ArrowDeviceArray> data;
  OneArray(table, whole).export_next(data.get());
  return nb::make_tuple(export_type(table, whole),
                        device_array ? to_capsule(std::move(data), "arrow_device_array")
                                     : to_capsule(ArrowHandle(data.take().array), "arrow_array"));
}

nb::capsule table_stream(const Table& table, bool whole, bool device_stream) {
  return stream_capsule(std::make_unique<OneArray>(table, whole), table.data().device,
                        device_stream);
}

const Field& first_field(const Table& table) { return table.data().schema->fields.at(0); }

/// Empty for a dictionary.
nb::str column_format(const Table& table) {
  const Field& field = first_field(table);
  return decode(field.is_dictionary() ? "" : format_string(field.type));
}

nb::dict column_metadata(const Table& table) {
  nb::dict metadata;
  for (const auto& [key, value] : first_field(table).metadata)
    metadata[decode(key)] = decode(value);
  return metadata;
}

std::optional<nb::bytes> key_value(const Table& table, const std::string& key) {
  for (const auto& [name, value] : table.data().schema->metadata) {
    if (name == key) return nb::bytes(value.data(), value.size());
  }
  return std::nullopt;
}

nb::list names_of(const HostVector<Field>& fields) {
  nb::list names;
  for (const Field& field : fields) names.append(decode(field.name));
  return names;
}

Table as_table(TableData data) { return Table(std::make_shared<TableData>(std::move(data))); }

template <auto kPartOf>
std::optional<Table> column_part(const Table& column) {
  std::optional<TableData> part = kPartOf(column.data());
  return part ? std::optional(as_table(*std::move(part))) : std::nullopt;
}

/// `rows` is the address of `count` int64s on the tables' device.
Table gather_rows(const std::vector<Table>& tables, uintptr_t rows, size_t count,
                  const ReadOptions& options) {
  Table result = without_gil([&] {
    std::vector<TableData> parts;
    parts.reserve(tables.size());
    for (const Table& table : tables) parts.push_back(table.data());
    return as_table(gather_tables(parts, {std::bit_cast<uint64_t*>(rows), count}, options));
  });
  note_handed_over(options, result);
  release_dropped();
  return result;
}

/// Takes the addresses of a Vocabulary.
Table look_up_at(const Table& column, uintptr_t bytes, uintptr_t offsets, uintptr_t ids,
                 size_t size) {
  return as_table(look_up(
      column.data(), {std::bit_cast<const uint8_t*>(bytes), std::bit_cast<const uint64_t*>(offsets),
                      std::bit_cast<const int64_t*>(ids), size}));
}

}  // namespace

nb::capsule schema_capsule(ArrowHandle<ArrowSchema> schema) {
  return to_capsule(std::move(schema), "arrow_schema");
}

void bind_table(nb::module_& module) {
  using WithoutGil = nb::call_guard<GilReleased>;
  nb::class_<Table>(module, "Table")
      .def_prop_ro("num_rows", &Table::num_rows)
      .def_prop_ro("num_columns", &Table::num_columns)
      .def_prop_ro("device", &Table::device)
      .def("column_names", [](const Table& table) { return names_of(table.data().schema->fields); })
      .def("key_value", key_value)
      .def("column", &Table::column)
      .def("to_cpu", &Table::to_cpu, WithoutGil())
      .def(
          "for_engine",
          [](const Table& table, const std::vector<size_t>& viewed) {
            return as_table(batch_for_engine(table.data(), viewed));
          },
          WithoutGil())
      .def("schema_capsule", export_type)
      .def("array_capsules", array_capsules)
      .def("stream_capsule", table_stream)
      .def_prop_ro("depth",
                   [](const Table& table) { return nesting_depth(table.data().schema->fields); })
      .def("without_children",
           [](const Table& table) { return as_table(without_children(table.data())); })
      // The rest are of the first column.
      .def("children", [](const Table& table) { return as_table(children_of(table.data())); })
      .def_prop_ro("format", column_format)
      .def_prop_ro("null_count",
                   [](const Table& table) { return table.data().columns.at(0).null_count; })
      .def("metadata", column_metadata)
      .def("field_names", [](const Table& table) { return names_of(first_field(table).children); })
      .def(
          "field",
          [](const Table& table, size_t index) { return as_table(field_of(table.data(), index)); },
          WithoutGil())
      .def("values", column_part<values_of>)
      .def("offsets", column_part<offsets_of>, WithoutGil())
      .def("validity", column_part<validity_of>, WithoutGil())
      .def("indices", column_part<indices_of>)
      .def("dictionary", column_part<dictionary_of>)
      .def("look_up", look_up_at, WithoutGil());
  module.def("gather", gather_rows);
}

}  // namespace parquetry::python
