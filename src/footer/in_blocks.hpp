// A loop over a footer's columns or chunks, on many threads if it is long.
#pragma once

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>

#include "parquetry/error.hpp"

namespace parquetry {

/// For light work on each chunk or page.
inline constexpr size_t kChunksPerTask = 1024;

/// Calls work(begin, end) for ranges that cover [0, count); `block` items are worth a task. If
/// items throw ParquetError, the first of them does so here, so a file always gives the same
/// error. For that, an item may be worked on twice.
template <class Work>
void in_blocks(size_t count, size_t block, const Work& work) {
  if (count >= 4 * block) {
    try {
      tbb::parallel_for(tbb::blocked_range<size_t>(0, count, block),
                        [&](const auto& range) { work(range.begin(), range.end()); });
      return;
    } catch (const ParquetError&) {  // NOLINT(bugprone-empty-catch): met again below, in order
    }
  }
  work(size_t{0}, count);
}

}  // namespace parquetry
