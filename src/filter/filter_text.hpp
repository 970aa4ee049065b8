// Filters as text, for the command line and the C API.
#pragma once

#include <string_view>

#include "parquetry/filter.hpp"

namespace parquetry {

/// Reads "a >= 5 and b in ('x', 'y') or c is null". Throws std::invalid_argument.
Filter parse_filter(std::string_view text);

}  // namespace parquetry
