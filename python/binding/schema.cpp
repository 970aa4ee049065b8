// A caller's schema, as plain tuples that can be pickled, and back.
#include <nanobind/stl/string.h>

#include "api/types.hpp"
#include "binding.hpp"

namespace parquetry::python {
namespace {

nb::bytes to_bytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }

std::string to_text(nb::handle handle) {
  const auto bytes = nb::cast<nb::bytes>(handle);
  return {bytes.c_str(), bytes.size()};
}

DataType to_type(nb::handle format) {
  std::optional<DataType> type = parse_format_string(to_text(format));
  if (!type) throw std::invalid_argument("the pickled schema is malformed");
  return *std::move(type);
}

nb::tuple to_tuple(const Field& field) {
  nb::list metadata;
  for (const auto& [key, value] : field.metadata) {
    metadata.append(nb::make_tuple(to_bytes(key), to_bytes(value)));
  }
  nb::list children;
  for (const Field& child : field.children) children.append(to_tuple(child));
  return nb::make_tuple(to_bytes(field.name), to_bytes(format_string(field.type)),
                        to_bytes(format_string({field.index_type})), field.nullable, field.ordered,
                        metadata, children);
}

Field from_tuple(nb::handle parts) {
  Field field{.name = to_text(parts[0]),
              .type = to_type(parts[1]),
              .nullable = nb::cast<bool>(parts[3]),
              .ordered = nb::cast<bool>(parts[4]),
              .index_type = to_type(parts[2]).id};
  for (const nb::handle pair : parts[5]) {
    field.metadata.emplace_back(to_text(pair[0]), to_text(pair[1]));
  }
  for (const nb::handle child : parts[6]) field.children.push_back(from_tuple(child));
  return field;
}

const ArrowSchema& schema_in(const nb::capsule& capsule) {
  const void* pointer = PyCapsule_GetPointer(capsule.ptr(), "arrow_schema");
  if (pointer == nullptr) nb::raise_python_error();
  return *static_cast<const ArrowSchema*>(pointer);
}

/// As VariantField::type takes it. Any other extension type, or a dictionary, is just named.
std::string type_text(const nb::capsule& capsule) {
  const Field field = import_field(schema_in(capsule));
  const std::optional<std::string_view> extension = field.value_of(kExtensionName);
  if (extension) return extension == "arrow.uuid" ? "uuid" : std::string(*extension);
  return field.is_dictionary() ? "dictionary" : format_string(field.type);
}

nb::tuple describe_schema(const nb::capsule& capsule) {
  Schema schema = import_schema(schema_in(capsule));
  return to_tuple({.metadata = std::move(schema.metadata), .children = std::move(schema.fields)});
}

}  // namespace

std::shared_ptr<const ArrowSchema> described_schema(const nb::tuple& description) {
  Field table = from_tuple(description);
  return shared_export({std::move(table.children), std::move(table.metadata)});
}

void bind_schema(nb::module_& module) {
  module.def("describe_schema", describe_schema);
  module.def("type_text", type_text);
}

}  // namespace parquetry::python
