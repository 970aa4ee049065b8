#include "exec/read_ahead.hpp"

#include <algorithm>
#include <map>

#include "base/waiting.hpp"
#include "format/chunk_range.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

constexpr size_t kLeastStretchBytes = size_t{8} << 20;
constexpr size_t kFirstStretchBytes = size_t{32} << 20;
constexpr size_t kMostStretchBytes = size_t{128} << 20;

using Ranges = std::vector<ByteRange>;
using FileRanges = std::map<const DatasetFile*, Ranges>;

struct GroupColumn {
  const StepGroup* group = nullptr;
  uint32_t column = 0;
};

bool is_whole(const PlannedGroup& group) {
  return group.ranges[0].end - group.ranges[0].begin == group.rows;
}

/// Gives nothing for a chunk that can't be read. The step that needs it meets the error again.
template <class Find>
Ranges unless_faulty(const Find& find) {
  try {
    return find();
  } catch (const SourceError&) {
    throw;
  } catch (const ParquetError&) {
    return {};
  }
}

/// None if the group is local, or only some of its rows may be wanted.
Ranges chunks_of(const PlannedGroup& group, std::span<const uint32_t> columns) {
  if (!group.file->input->is_remote() || !is_whole(group)) return {};
  return unless_faulty([&] {
    Ranges ranges;
    for (const uint32_t column : columns) {
      const ChunkRange chunk = readable_chunk(group.file->footer, group.index, column);
      ranges.push_back({chunk.offset, chunk.offset + chunk.size});
    }
    return ranges;
  });
}

/// What a PageDirectory reads of a chunk that has an offset index.
Ranges indexed_pages(const StepGroup& group, uint32_t column, const RowChoice& rows) {
  const std::vector<PageLocation> index = offset_index_of(group, column);
  if (index.empty()) return {};
  const ChunkRange chunk = readable_chunk(group.file->footer, group.index, column);
  Ranges ranges;
  const auto add = [&](int64_t begin, int64_t end) {
    end = std::min(end, chunk.offset + chunk.size);
    if (begin < end) ranges.push_back({begin, end});
  };
  if (chunk.offset < index[0].offset) add(chunk.offset, index[0].offset + kUsualHeaderSize);
  for (size_t i = 0; i < index.size(); ++i) {
    const PageLocation& page = index[i];
    const int64_t end_row = i + 1 < index.size() ? index[i + 1].first_row : group.rows;
    if (rows.any(group.first_row + page.first_row, group.first_row + end_row))
      add(page.offset, page.offset + std::max<int64_t>(page.size, kUsualHeaderSize));
  }
  return ranges;
}

/// The same for many chunks, whose indexes are fetched at once.
void add_indexed_pages(std::span<const GroupColumn> chunks, const RowChoice& rows,
                       FileRanges& ranges) {
  std::vector<Ranges> found(chunks.size());
  side_by_side(chunks.size(), kMostWaiting, [&](size_t i) {
    const GroupColumn chunk = chunks[i];
    if (!chunk.group->file->input->is_remote()) return;
    found[i] = unless_faulty([&] { return indexed_pages(*chunk.group, chunk.column, rows); });
  });
  for (size_t i = 0; i < found.size(); ++i)
    std::ranges::copy(found[i], std::back_inserter(ranges[chunks[i].group->file]));
}

RoundSize size_of(const FileRanges& ranges) {
  RoundSize round;
  for (const auto& [file, own] : ranges) {
    for (const ByteRange& range : own) round.add(range);
  }
  return round;
}

/// A file's ranges are given together, so that neighbours share a request.
Prefetcher hold(FileRanges ranges) {
  const RoundSize round = size_of(ranges);
  Prefetcher held;
  for (auto& [file, own] : ranges) held.hold(*file->input, std::move(own), round);
  return held;
}

Prefetcher fetch(FileRanges ranges) {
  Prefetcher held = hold(std::move(ranges));
  held.load();
  return held;
}

/// Whether all that pruning has left is likely to hold a match: under one inequality, a bound is
/// such a value, and one short stretch of rows is where a lookup's key lies if it exists.
bool candidates_match(const Plan& plan) {
  using enum Comparison;
  if (plan.options().row_mask || plan.options().limit) return false;
  const std::span<const PlannedGroup> groups = plan.groups();
  if (groups.size() == 1 && groups[0].ranges.size() == 1 && !is_whole(groups[0])) return true;
  const std::span<const BoundTest> tests = plan.filter()->tests();
  if (tests.size() != 1 || tests[0].predicate != nullptr) return false;
  const Comparison comparison = tests[0].condition.comparison;
  return comparison == kLess || comparison == kLessOrEqual || comparison == kGreater ||
         comparison == kGreaterOrEqual;
}

/// The columns that are needed for all of a group's candidate rows. Under a filter, a wanted one is
/// if each page of the tested ones has a match, and its own pages are no shorter.
std::vector<uint32_t> sure_columns(const Plan& plan, const PlannedGroup& group) {
  const std::span<const uint32_t> wanted = plan.wanted().columns(group.file->form);
  if (plan.filter() == nullptr && plan.is_sparse()) return {};
  if (plan.filter() == nullptr) return {wanted.begin(), wanted.end()};
  const std::span<const uint32_t> tested = plan.tested().columns(group.file->form);
  std::vector<uint32_t> columns(tested.begin(), tested.end());
  if (!candidates_match(plan)) return columns;
  const Footer& footer = group.file->footer;
  const auto pages = [&](uint32_t column) {
    return likely_pages(footer.row_groups[group.index].chunks[column], group.rows);
  };
  int64_t tested_pages = INT64_MAX;
  for (const uint32_t column : tested) {
    if (!ChunkInfo(footer, group.index, column).statistics.bounds.min) return columns;
    tested_pages = std::min(tested_pages, pages(column));
  }
  std::ranges::copy_if(wanted, std::back_inserter(columns), [&](uint32_t column) {
    return pages(column) <= tested_pages && std::ranges::count(tested, column) == 0;
  });
  return columns;
}

Prefetcher hold_chunks_read_twice(const Plan& plan, const Step& step, const FilterPasses& passes) {
  const auto sorted = [](const Schema& schema) {
    auto columns = leaf_columns(schema.fields);
    std::ranges::sort(columns);
    return columns;
  };
  std::vector<uint32_t> both;
  std::ranges::set_intersection(sorted(passes.first), sorted(passes.second),
                                std::back_inserter(both));
  FileRanges ranges;
  for (const StepGroup& group : step.groups()) {
    std::ranges::copy(chunks_of(plan.groups()[group.place], both),
                      std::back_inserter(ranges[group.file]));
  }
  return hold(std::move(ranges));
}

}  // namespace

Prefetcher fetch_for_filter(const Plan& plan, const Step& step, const FilterPasses& passes,
                            const RowChoice& candidates) {
  if (!plan.dataset().is_remote() || step.shares_group()) return {};
  FileRanges ranges;
  std::vector<GroupColumn> in_part;
  for (const StepGroup& group : step.groups()) {
    const PlannedGroup& planned = plan.groups()[group.place];
    const std::vector<uint32_t> columns = sure_columns(plan, planned);
    std::ranges::copy(chunks_of(planned, columns), std::back_inserter(ranges[group.file]));
    if (is_whole(planned) || !step.end().trusts_page_index) continue;
    for (const uint32_t column : columns) in_part.push_back({&group, column});
  }
  add_indexed_pages(in_part, candidates, ranges);
  // Beyond this, a second round trip adds little, and the host needn't hold it all.
  if (size_of(ranges).bytes > 2 * kMostStretchBytes)
    return hold_chunks_read_twice(plan, step, passes);
  return fetch(std::move(ranges));
}

Prefetcher fetch_indexed_pages(const ChunkSet& set, std::span<OpenChunk* const> chunks,
                               const RowChoice& rows) {
  if (!set.is_remote()) return {};
  std::vector<GroupColumn> unopened;
  for (size_t i = 0; i < chunks.size(); ++i) {
    if (chunks[i]->directory == nullptr)
      unopened.push_back({&set.group_of(i), set.columns[set.leaf_of(i)]});
  }
  FileRanges ranges;
  add_indexed_pages(unopened, rows, ranges);
  return fetch(std::move(ranges));
}

ReadAhead::ReadAhead(const Plan& plan, size_t memory_limit)
    : plan_(plan),
      most_bytes_(std::clamp(memory_limit / 4, kLeastStretchBytes, kMostStretchBytes)),
      next_bytes_(std::min(kFirstStretchBytes, most_bytes_)) {}

void ReadAhead::advance(size_t group) {
  if (!plan_.dataset().is_remote()) return;
  while (!stretches_.empty() && stretches_.front().first <= group) stretches_.pop_front();
  next_group_ = std::max(next_group_, group);
  while (stretches_.size() < 2 && start_stretch()) {
  }
}

bool ReadAhead::start_stretch() {
  const size_t first = next_group_;
  FileRanges ranges;
  for (size_t bytes = 0; next_group_ < plan_.groups().size(); ++next_group_) {
    const PlannedGroup& group = plan_.groups()[next_group_];
    const Ranges chunks = chunks_of(group, sure_columns(plan_, group));
    for (const ByteRange& chunk : chunks) bytes += chunk.size();
    if (bytes > (next_group_ == first ? most_bytes_ : next_bytes_)) break;
    std::ranges::copy(chunks, std::back_inserter(ranges[group.file]));
  }
  if (next_group_ == first) return false;
  next_bytes_ = std::min(2 * next_bytes_, most_bytes_);
  stretches_.emplace_back(next_group_, hold(std::move(ranges))).second.load_in_background();
  return true;
}

}  // namespace parquetry
