// Walks all of a file's Variant values, which a read hands over without looking inside.
#pragma once

#include <cstdint>

#include "parquetry/reader.hpp"

namespace parquetry::cli {

/// Throws the error of the first bad one.
void check_variants(const Reader& reader, ReadOptions options, std::int64_t memory_limit);

}  // namespace parquetry::cli
