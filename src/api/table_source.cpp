#include "parquetry/table_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "base/text.hpp"
#include "format/import_schema.hpp"
#include "io/listing.hpp"
#include "io/url.hpp"

namespace parquetry {
namespace {

Partition values_of(const std::string& name, const Schema& schema, std::span<const TableFile> files,
                    size_t place) {
  const auto field = std::ranges::find(schema.fields, name, &Field::name);
  if (field == schema.fields.end()) {
    throw std::invalid_argument(
        fmt::format("the table's schema has no column '{}'", printable(name)));
  }
  std::vector<std::optional<std::string>> texts;
  for (const TableFile& file : files) texts.push_back(file.values[place]);
  Partition partition = partition_of_texts(name, texts);
  // A default's null says nothing of the files that store the column.
  set_type(partition, {.type = field->type, .nullable = true, .index_type = field->index_type});
  partition.field.metadata = field->metadata;
  // The type is no guess, so filters treat it as any other column's.
  partition.field.partition_texts = nullptr;
  return partition;
}

}  // namespace

Source table_source(TableVersion table) {
  const size_t columns = table.partition_columns.size() + table.default_columns.size();
  if (table.files.empty() && table.schema == nullptr)
    throw std::invalid_argument("a table without files needs a schema");
  auto listing = std::make_shared<Listing>();
  ListedTable listed{table.schema};
  for (TableFile& file : table.files) {
    if (file.values.size() != columns) {
      throw std::invalid_argument(
          fmt::format("a file has {} values, and the table has {} partition and default columns",
                      file.values.size(), columns));
    }
    const auto* path = std::get_if<std::filesystem::path>(&file.source);
    listing->files.push_back(path != nullptr && is_url(file.source) ? url_source(*path)
                                                                    : std::move(file.source));
    listed.deleted.push_back(std::move(file.deleted));
  }
  const Schema schema = table.schema != nullptr ? import_schema(*table.schema) : Schema();
  size_t place = 0;
  for (const std::string& name : table.partition_columns)
    listing->partitions.push_back(values_of(name, schema, table.files, place++));
  for (const std::string& name : table.default_columns)
    listed.defaults.push_back(values_of(name, schema, table.files, place++));
  listing->directory = directory_for(listing->files);
  listing->table = std::make_shared<const ListedTable>(std::move(listed));
  return PlannedSource{std::move(listing)};
}

}  // namespace parquetry
