#include "parquetry/table_source.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "binding.hpp"

namespace parquetry::python {
namespace {

using Names = std::vector<std::string>;
using Values = std::vector<std::optional<nb::bytes>>;

std::string to_text(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// `held` is a list of the files, or else splits of them, whose plan the result then keeps.
HeldSource as_table(const HeldSource& held, const nb::tuple& schema, Names partitions,
                    Names defaults, const std::vector<Values>& values,
                    const std::vector<nb::bytes>& deleted) {
  const Listing* splits = held.list ? nullptr : std::get<PlannedSource>(held.source).listing.get();
  TableVersion table{{}, described_schema(schema), std::move(partitions), std::move(defaults)};
  for (const Source& source : held.list ? *held.list : splits->files) {
    TableFile file{source, to_text(deleted.at(table.files.size()))};
    for (const auto& value : values.at(table.files.size()))
      file.values.push_back(value ? std::optional(to_text(*value)) : std::nullopt);
    table.files.push_back(std::move(file));
  }
  auto listed = std::get<PlannedSource>(table_source(std::move(table)));
  if (splits != nullptr) {
    auto listing = std::make_shared<Listing>(*listed.listing);
    listing->planned = splits->planned;
    listed.listing = std::move(listing);
  }
  return {std::move(listed), held.keeper};
}

}  // namespace

void bind_table_source(nb::module_& module) { module.def("as_table", as_table); }

}  // namespace parquetry::python
