// `parquetry check`.
#pragma once

#include <string>
#include <vector>

#include "failure.hpp"
#include "parquetry/options.hpp"

namespace parquetry::cli {

struct CheckOptions {
  std::vector<std::string> files;
  ReadOptions read;
  std::optional<std::int64_t> memory_limit;
  /// Of one file.
  std::optional<int> max_faults;
  bool json = false;
};

/// Returns the gravest status of all faults.
ExitStatus check(const CheckOptions& options);

}  // namespace parquetry::cli
