// The oracle. It sees only what a consumer sees, and shares no code with the reader.
#pragma once

#include <vector>

#include "parquetry/table.hpp"

namespace parquetry::fuzz {

void require_valid(const ArrowSchema& schema);
/// Valid Arrow, with zeros in null slots. It touches every buffer to its end, for the sanitizer.
void require_valid(const Table& table);

/// Adds a hash of each row's values, whatever their layout.
void hash_rows(const Table& table, std::vector<uint64_t>& hashes);

}  // namespace parquetry::fuzz
