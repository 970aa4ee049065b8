// Which chunks of remote files a plan is sure to need, so that they can be fetched before a step
// comes to them.
#pragma once

#include <deque>

#include "exec/filter_passes.hpp"
#include "exec/page_cache.hpp"
#include "exec/row_choice.hpp"
#include "io/prefetcher.hpp"
#include "plan/step.hpp"

namespace parquetry {

/// Fetches what both passes of a filtered step are sure to need, in one round trip. If that is
/// much, it only holds the chunks that both read, so that none is requested twice.
Prefetcher fetch_for_filter(const Plan& plan, const Step& step, const FilterPasses& passes,
                            const RowChoice& candidates);

/// Of the remote chunks that are not yet open and have an offset index: fetches the dictionaries
/// and the pages with a chosen row, in one round trip after that of the indexes.
Prefetcher fetch_indexed_pages(const ChunkSet& set, std::span<OpenChunk* const> chunks,
                               const RowChoice& rows);

/// Keeps two stretches of row groups in flight or in host memory: the one that a scan is in, and
/// the next. It leaves out a group that is larger than a stretch.
class ReadAhead {
 public:
  ReadAhead(const Plan& plan, size_t memory_limit);

  /// The groups before this one are done with.
  void advance(size_t group);

 private:
  /// False if the next group is too large.
  bool start_stretch();

  const Plan& plan_;
  size_t most_bytes_;
  /// It starts small and grows, as a scan's steps do.
  size_t next_bytes_;
  size_t next_group_ = 0;
  /// Each with the group at which it ends.
  std::deque<std::pair<size_t, Prefetcher>> stretches_;
};

}  // namespace parquetry
