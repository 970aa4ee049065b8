// What the binding and the command line need of keys.
#pragma once

#include <string>
#include <string_view>

#include "parquetry/keys.hpp"

namespace parquetry {

/// From "NAME=HEX,NAME=HEX". A name is a key's metadata, or the column's path where it has none. A
/// key with no name serves for all others. Throws std::invalid_argument, which quotes nothing.
Keys parse_keys(std::string_view text);

/// Decrypts a key that another has encrypted, as Parquet's key tools do. Throws
/// std::invalid_argument.
std::string unwrap_key(std::string_view wrapped, std::string_view key, std::string_view aad);

}  // namespace parquetry
