#include "parquetry/metadata.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "api/calls.hpp"
#include "binding.hpp"

namespace parquetry::python {
namespace {

// Each tuple has the fields of the class of the same name in _metadata.py, in their order.

nb::list columns_of(const Metadata& file) {
  nb::list columns;
  for (const ColumnMetadata& column : file.columns) {
    columns.append(nb::make_tuple(decode(column.path), column.physical_type,
                                  decode(column.logical_type), column.type_length,
                                  column.max_definition_level, column.max_repetition_level));
  }
  return columns;
}

nb::list row_groups_of(const Metadata& file) {
  nb::list groups;
  for (const RowGroupMetadata& group : file.row_groups) {
    nb::list chunks;
    for (const ChunkMetadata& chunk : group.chunks) {
      chunks.append(nb::make_tuple(chunk.codec, nb::tuple(nb::cast(chunk.encodings)),
                                   chunk.num_values, chunk.compressed_size, chunk.uncompressed_size,
                                   chunk.data_page_offset, chunk.dictionary_page_offset));
    }
    groups.append(nb::make_tuple(group.num_rows, chunks));
  }
  return groups;
}

nb::list files_of(const Metadata& all) {
  nb::list files;
  for (const FileMetadata& file : all.files)
    files.append(nb::make_tuple(decode_path(file.name), file.num_rows, file.num_row_groups));
  return files;
}

nb::object statistics_of(const Metadata& file, size_t group, size_t column) {
  const auto& statistics = file.row_groups.at(group).chunks.at(column).statistics;
  if (!statistics) return nb::none();
  return nb::make_tuple(from_literal(statistics->min), from_literal(statistics->max),
                        statistics->null_count, decode(file.columns[column].logical_type));
}

nb::dict key_values_of(const Metadata& file) {
  nb::dict pairs;
  for (const auto& [key, value] : file.key_values) {
    pairs[nb::bytes(key.data(), key.size())] = nb::bytes(value.data(), value.size());
  }
  return pairs;
}

nb::capsule export_type(const Metadata& file) {
  ArrowHandle<ArrowSchema> schema;
  file.export_schema(schema.get());
  return schema_capsule(std::move(schema));
}

}  // namespace

void bind_metadata(nb::module_& module) {
  nb::class_<Metadata>(module, "Metadata")
      .def_ro("num_rows", &Metadata::num_rows)
      .def("created_by", [](const Metadata& file) { return decode(file.created_by); })
      .def("key_values", key_values_of)
      .def("columns", columns_of)
      .def("files", files_of)
      .def("row_groups", row_groups_of)
      .def("statistics", statistics_of)
      .def("schema_capsule", export_type);
  module.def("metadata", [](const HeldSource& held) {
    const ReadOptions options{.checkpoint = signal_check()};
    return without_gil([&] { return held.open(options).metadata(); });
  });
  module.def("repeating_strings", [](const HeldSource& held, const ReadOptions& options) {
    return without_gil([&] { return repeating_strings(held.open(options), options); });
  });
}

}  // namespace parquetry::python
