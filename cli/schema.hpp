// `parquetry schema`.
#pragma once

#include <string>
#include <vector>

#include "parquetry/options.hpp"

namespace parquetry::cli {

struct SchemaOptions {
  std::vector<std::string> files;
  ReadOptions read;
  bool json = false;
};

/// Prints the columns that `cat` would give. It reads footers, and uses no device.
void print_schema(const SchemaOptions& options);

}  // namespace parquetry::cli
