// A loop over a footer's columns or chunks, on many threads if it is long.
#pragma once

#include "device/host_threads.hpp"

namespace parquetry {

/// For light work on each chunk or page.
inline constexpr std::size_t kChunksPerTask = 1024;

/// Calls work(begin, end) for ranges that cover [0, count); `block` items are worth a task. If
/// items throw ParquetError, the first of them does so here, so a file always gives the same error.
void in_blocks(std::size_t count, std::size_t block, const RangeWork& work);

}  // namespace parquetry
