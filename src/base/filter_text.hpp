// Filters as text, and the limit on their depth.
#pragma once

#include <string_view>

#include "parquetry/filter.hpp"

namespace parquetry {

/// The most levels of `and`, `or` and `not` inside each other.
inline constexpr int kMaxFilterDepth = 60;

/// Throws std::invalid_argument beyond that.
void check_filter_depth(int depth);

/// Reads a date, a timestamp, a time of day or a duration, as a filter has them. Throws
/// std::invalid_argument.
Literal parse_time(std::string_view text);

}  // namespace parquetry
