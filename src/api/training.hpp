// What the training loader does with finished tables. Results are complete on return.
#pragma once

#include <span>

#include "column/array.hpp"
#include "column/look_up.hpp"
#include "parquetry/options.hpp"

namespace parquetry {

/// These rows of one or more tables that have one schema, counted through them all. `rows` lies on
/// their device, and is not checked. The work uses the options' stream and allocator.
TableData gather_tables(std::span<const TableData> tables, std::span<uint64_t> rows,
                        const ReadOptions& options);

/// For a table of one column of strings: each one's id, or -1. The vocabulary lies on its device.
TableData look_up(const TableData& column, const Vocabulary& vocabulary);

}  // namespace parquetry
