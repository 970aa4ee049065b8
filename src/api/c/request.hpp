#pragma once

#include "parquetry/options.hpp"
#include "parquetry/reader.hpp"

struct parquetry_request {
  parquetry::Sources sources;
  /// As TableFile::deleted, for the sources up to the last that was given any.
  std::vector<std::string> deleted;
  /// If set, there is no other source.
  std::optional<parquetry::Reader> reader;
  parquetry::ReadOptions options;
  parquetry::ScanOptions limits;
};
