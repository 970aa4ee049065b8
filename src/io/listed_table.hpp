// What a table's log says of its files, beyond where they are and their partitions.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/partitions.hpp"

namespace parquetry {

struct ListedTable {
  /// May be null.
  std::shared_ptr<const ArrowSchema> schema;
  /// For each listed file, as TableFile::deleted.
  std::vector<std::string> deleted;
  /// The values of columns in the files that don't store them.
  std::vector<Partition> defaults;
};

}  // namespace parquetry
