// A Variant's value as JSON.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace parquetry::cli {

/// Arrays and objects end in an ellipsis once `out` is longer than `enough`. Throws ParquetError,
/// with no location.
void append_variant(std::string& out, std::string_view metadata, std::string_view value,
                    std::size_t enough);

}  // namespace parquetry::cli
