#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "api/types.hpp"
#include "binding.hpp"

namespace parquetry::python {
namespace {

using Value = std::optional<std::string>;
/// A partition's name, its type's Arrow format, and whether it is a dictionary and nullable.
using Key = std::tuple<std::string, std::string, bool, bool>;
/// A file's source, name, fingerprint and value for each key.
using File = std::tuple<nb::handle, nb::bytes, uint64_t, std::vector<Value>>;

nb::bytes to_bytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }
std::string to_text(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

nb::list to_list(std::span<const std::string> forms) {
  nb::list list;
  for (const std::string& form : forms) list.append(to_bytes(form));
  return list;
}

Value value_of(const Partition& partition, size_t file) {
  const int32_t index = partition.indices[file];
  if (index == Partition::kNull) return std::nullopt;
  return partition.texts[index];
}

/// The package has a table's already.
std::span<const Partition> hive_partitions(const Listing& listing) {
  return std::span(listing.partitions)
      .first(listing.table != nullptr ? 0 : listing.partitions.size());
}

std::vector<Key> keys_of(const PlanSummary& found) {
  std::vector<Key> keys;
  for (const Partition& partition : hive_partitions(found.listing)) {
    const Field& field = partition.field;
    keys.emplace_back(field.name, format_string(field.type), field.is_dictionary(), field.nullable);
  }
  return keys;
}

nb::list files_of(const PlanSummary& found) {
  const Listing& listing = found.listing;
  nb::list files;
  for (size_t file = 0; file < listing.files.size(); ++file) {
    std::vector<Value> values;
    for (const Partition& key : hive_partitions(listing)) values.push_back(value_of(key, file));
    files.append(nb::make_tuple(std::holds_alternative<RangeSource>(listing.files[file]),
                                to_bytes(listing.planned->names[file]),
                                listing.planned->fingerprints[file], values));
  }
  return files;
}

nb::list groups_of(const PlanSummary& found) {
  nb::list groups;
  for (size_t i = 0; i < found.rows.size(); ++i) {
    const auto [file, index] = found.listing.planned->groups[i];
    groups.append(nb::make_tuple(file, index, found.rows[i], found.bytes[i]));
  }
  return groups;
}

PlanSummary summary_of(const HeldSource& held, const ReadOptions& options) {
  return without_gil([&] { return summarize(held.open(options), options); });
}

Partition partition_of(const Key& key, size_t place, std::span<const File> files) {
  std::vector<Value> values;
  for (const File& file : files) values.push_back(std::get<3>(file).at(place));
  const auto& [name, format, is_dictionary, nullable] = key;
  Partition partition = partition_of_texts(name, values);
  Field field{.type = parse_format_string(format).value_or(DataType()), .nullable = nullable};
  if (is_dictionary) field.index_type = TypeId::kInt32;
  set_type(partition, field);
  return partition;
}

/// The files are paths and byte ranges, which need no keeper.
HeldSource planned_source(const std::vector<File>& files, const std::vector<Key>& keys,
                          const std::vector<std::pair<uint32_t, int64_t>>& groups,
                          const std::vector<nb::bytes>& forms,
                          const std::vector<nb::bytes>& spare_forms) {
  auto listing = std::make_shared<Listing>();
  PlannedFiles planned;
  for (const auto& [source, name, fingerprint, values] : files) {
    listing->files.push_back(nb::cast<const HeldSource&>(source).source);
    planned.names.push_back(to_text(name));
    planned.fingerprints.push_back(fingerprint);
  }
  for (const Key& key : keys) {
    listing->partitions.push_back(partition_of(key, listing->partitions.size(), files));
  }
  for (const auto& [file, index] : groups) planned.groups.push_back({file, index});
  std::ranges::transform(forms, std::back_inserter(planned.forms), to_text);
  std::ranges::transform(spare_forms, std::back_inserter(planned.spare_forms), to_text);
  listing->planned = std::make_shared<const PlannedFiles>(std::move(planned));
  return {PlannedSource{std::move(listing)}};
}

}  // namespace

void bind_plan(nb::module_& module) {
  nb::class_<PlanSummary>(module, "PlanSummary")
      .def_ro("is_one_file", &PlanSummary::is_one_file)
      .def("keys", keys_of)
      .def("files", files_of)
      .def("groups", groups_of)
      .def("forms", [](const PlanSummary& found) { return to_list(found.listing.planned->forms); })
      .def("spare_forms",
           [](const PlanSummary& found) { return to_list(found.listing.planned->spare_forms); });
  module.def("gpu_count", [] { return without_gil(gpu_count); });
  module.def("summarize", summary_of);
  module.def("planned_source", planned_source);
}

}  // namespace parquetry::python
