// `parquetry inspect`.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "failure.hpp"
#include "parquetry/options.hpp"

namespace parquetry::cli {

struct InspectOptions {
  std::vector<std::string> files;
  /// Its columns and row groups.
  ReadOptions read;
  /// Of "row-groups", "chunks" and "pages".
  std::set<std::string> lists;
  bool footer_only = false;
  bool json = false;
};

/// Uses no device. Returns the gravest status of the faults that it met.
ExitStatus inspect(const InspectOptions& options);

}  // namespace parquetry::cli
