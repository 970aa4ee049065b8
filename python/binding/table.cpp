#include "parquetry/table.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include <array>

#include "binding.hpp"

namespace parquetry::python {
namespace {

/// A capsule of the Arrow PyCapsule interface. Its pointer is the handle's, and so the struct's.
template <class Struct>
nb::capsule to_capsule(ArrowHandle<Struct> handle, const char* name) {
  static_assert(std::is_standard_layout_v<ArrowHandle<Struct>>);
  return nb::capsule(new ArrowHandle<Struct>(std::move(handle)), name,
                     [](void* held) noexcept { delete static_cast<ArrowHandle<Struct>*>(held); });
}

struct Exported {
  ArrowHandle<ArrowSchema> schema;
  ArrowHandle<ArrowDeviceArray> data;

  /// The table as a struct, or else its first column.
  Exported(const Table& table, bool whole) {
    whole ? table.export_table(schema.get(), data.get())
          : table.export_column(0, schema.get(), data.get());
  }
};

nb::capsule export_type(const Table& table, bool whole) {
  if (!whole) return schema_capsule(Exported(table, false).schema);
  ArrowHandle<ArrowSchema> schema;
  table.export_schema(schema.get());
  return schema_capsule(std::move(schema));
}

nb::tuple device_capsules(const Table& table, bool whole) {
  Exported exported(table, whole);
  return nb::make_tuple(schema_capsule(std::move(exported.schema)),
                        to_capsule(std::move(exported.data), "arrow_device_array"));
}

nb::tuple host_capsules(const Table& table, bool whole) {
  Exported exported(table, whole);
  if (exported.data->device_type != ARROW_DEVICE_CPU) {
    throw nb::value_error("this data is on a GPU: copy it to the host with .to(\"cpu\")");
  }
  return nb::make_tuple(schema_capsule(std::move(exported.schema)),
                        to_capsule(ArrowHandle(exported.data.take().array), "arrow_array"));
}

/// The first column's format (empty for a dictionary) and null count.
nb::tuple describe_column(const Table& table) {
  const Exported column(table, false);
  return nb::make_tuple(decode(column.schema->dictionary != nullptr ? "" : column.schema->format),
                        column.data->array.null_count);
}

/// The first column's values as a DLPack producer: a vector, or a matrix if `row_size` isn't 0.
auto values_of(const Table& table, uint8_t code, uint8_t bits, size_t row_size) {
  const Exported column(table, false);
  const ArrowDeviceArray& data = *column.data;
  const std::array shape = {static_cast<size_t>(data.array.length), row_size};
  const bool on_gpu = data.device_type == ARROW_DEVICE_CUDA;
  return nb::ndarray<nb::array_api>(const_cast<void*>(data.array.buffers[1]), row_size == 0 ? 1 : 2,
                                    shape.data(), nb::find(table), nullptr,
                                    {.code = code, .bits = bits, .lanes = 1},
                                    on_gpu ? nb::device::cuda::value : nb::device::cpu::value,
                                    on_gpu ? static_cast<int>(data.device_id) : 0);
}

nb::list column_names(const Table& table) {
  nb::list names;
  for (const std::string& name : table.column_names()) names.append(decode(name));
  return names;
}

}  // namespace

nb::capsule schema_capsule(ArrowHandle<ArrowSchema> schema) {
  return to_capsule(std::move(schema), "arrow_schema");
}

void bind_table(nb::module_& module) {
  nb::class_<Table>(module, "Table")
      .def_prop_ro("num_rows", &Table::num_rows)
      .def_prop_ro("num_columns", &Table::num_columns)
      .def_prop_ro("device", &Table::device)
      .def("column_names", column_names)
      .def("column", &Table::column)
      .def("to_cpu", &Table::to_cpu, nb::call_guard<nb::gil_scoped_release>())
      .def("schema_capsule", export_type)
      .def("device_capsules", device_capsules)
      .def("host_capsules", host_capsules)
      .def("describe_column", describe_column)
      .def("values", values_of);
}

}  // namespace parquetry::python
