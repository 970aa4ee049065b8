// Flat types by the names that type_name() gives them.
#pragma once

#include <optional>
#include <string_view>

#include "format/data_type.hpp"

namespace parquetry {

/// Spaces don't count. Decimals have 128 bits, and the only zone is UTC.
std::optional<DataType> parse_type_name(std::string_view text);

}  // namespace parquetry
