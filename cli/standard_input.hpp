// A Parquet file that comes on standard input.
#pragma once

#include <string>
#include <vector>

namespace parquetry::cli {

/// Replaces "-", or an empty list, by a path that opens standard input. Throws
/// std::invalid_argument if that is neither a pipe nor a file.
void resolve_standard_input(std::vector<std::string>& files);

}  // namespace parquetry::cli
