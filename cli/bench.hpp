// `parquetry bench`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "failure.hpp"
#include "parquetry/keys.hpp"

namespace parquetry::cli {

struct BenchOptions {
  std::vector<std::string> files;
  std::string device = "auto";
  /// "file", "host" or "device".
  std::vector<std::string> sources = {"file"};
  int repeat = 9;
  std::optional<int> threads;
  bool stages = false;
  bool csv = false;
  Decryption decryption;
};

/// A file that fails is reported, and the rest go on. Returns the status of the first failure.
ExitStatus bench(const BenchOptions& options);

}  // namespace parquetry::cli
