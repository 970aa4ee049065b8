// A loop over files, row groups or chunks, each of which makes small reads.
#pragma once

#include "fetch/waiting.hpp"
#include "footer/in_blocks.hpp"

namespace parquetry {

/// As in_blocks(). Where reads are `remote`, more items wait at once than there may be cores.
template <class Work>
void in_reads(bool remote, size_t count, size_t block, const Work& work) {
  constexpr size_t kMostWaiting = 32;
  if (!remote) return in_blocks(count, block, work);
  side_by_side(count, kMostWaiting,
               [&](size_t item, const OnCaller& /*unused*/) { work(item, item + 1); });
}

}  // namespace parquetry
