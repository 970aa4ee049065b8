// Batches as a query engine on the host takes them.
#pragma once

#include <span>

#include "column/array.hpp"

namespace parquetry {

/// The batch in host memory, which is fit only for export. Those of the `viewed` columns that have
/// strings get views.
TableData batch_for_engine(const TableData& batch, std::span<const size_t> viewed);

}  // namespace parquetry
