#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "parquetry/source.hpp"

struct ArrowSchema;

namespace parquetry {

struct TableFile {
  /// One file. A path is no folder or glob, and its folders name no partitions.
  Source source;
  /// The positions of its deleted rows: a Roaring bitmap of 32 or 64 bits, in the portable format.
  /// Empty if there are none.
  std::string deleted;
  /// For each partition column and then each default column: a text such as a hive partition's
  /// folder has, with no escapes; or null.
  std::vector<std::optional<std::string>> values;
};

/// One version of a table, as a Delta log or Iceberg's manifests describe it.
struct TableVersion {
  std::vector<TableFile> files;
  /// As ReadOptions::schema. It may be null if there are files, and they have no values.
  std::shared_ptr<const ArrowSchema> schema;
  /// Top-level columns of the schema in which all of a file's rows have its value.
  std::vector<std::string> partition_columns;
  /// The same, but only in the files that don't store the column.
  std::vector<std::string> default_columns;
};

/// A source with the rows that are not deleted. Only those count, wherever rows are numbered. It
/// can't be in a list with others.
Source table_source(TableVersion table);

}  // namespace parquetry
