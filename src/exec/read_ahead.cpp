#include "exec/read_ahead.hpp"

#include <algorithm>
#include <map>

#include "base/errors.hpp"
#include "base/waiting.hpp"

namespace parquetry {
namespace {

constexpr size_t kLeastStretchBytes = size_t{8} << 20;
constexpr size_t kFirstStretchBytes = size_t{32} << 20;
constexpr size_t kMostStretchBytes = size_t{128} << 20;

using Ranges = std::vector<ByteRange>;
using FileRanges = std::map<const DatasetFile*, Ranges>;

/// None if the group is local, or only some of its rows may be wanted.
Ranges chunks_of(const PlannedGroup& group, std::span<const uint32_t> columns) {
  const RowRange rows = group.ranges[0];
  if (!group.file->input->is_remote() || rows.end - rows.begin != group.rows) return {};
  Ranges ranges;
  try {
    for (const uint32_t column : columns) {
      const ChunkRange chunk = readable_chunk(group.file->footer, group.index, column);
      ranges.push_back({chunk.offset, chunk.offset + chunk.size});
    }
  } catch (const ParquetError&) {
    return {};  // The group's own step meets the error again.
  }
  return ranges;
}

/// A file's ranges are given together, so that neighbours share a request.
Prefetcher hold(FileRanges ranges) {
  RoundSize round;
  for (const auto& [file, own] : ranges) {
    for (const ByteRange& range : own) round.add(range);
  }
  Prefetcher held;
  for (auto& [file, own] : ranges) held.hold(*file->input, std::move(own), round);
  return held;
}

/// Under a filter, the others are needed only where rows match.
std::span<const uint32_t> sure_columns(const Plan& plan, uint32_t form) {
  if (plan.filter() != nullptr) return plan.tested().columns(form);
  return plan.is_sparse() ? std::span<const uint32_t>() : plan.wanted().columns(form);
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

}  // namespace

Prefetcher fetch_indexed_pages(const ChunkSet& set, std::span<OpenChunk* const> chunks,
                               const RowChoice& rows) {
  if (!set.is_remote()) return {};
  std::vector<Ranges> found(chunks.size());
  in_reads(true, chunks.size(), 1, [&](size_t i, size_t /*end*/) {
    const StepGroup& group = set.group_of(i);
    if (chunks[i]->directory != nullptr || !group.file->input->is_remote()) return;
    found[i] = in_file(group.file->input->name(),
                       [&] { return indexed_pages(group, set.columns[set.leaf_of(i)], rows); });
  });
  FileRanges ranges;
  for (size_t i = 0; i < found.size(); ++i)
    std::ranges::copy(found[i], std::back_inserter(ranges[set.group_of(i).file]));
  Prefetcher held = hold(std::move(ranges));
  held.load();
  return held;
}

Prefetcher hold_chunks_read_twice(const Plan& plan, const Step& step) {
  if (plan.filter() == nullptr || !plan.dataset().is_remote() || step.shares_group()) return {};
  const auto sorted = [&](const Projection& projection) {
    const std::span<const uint32_t> own = projection.columns(step.form());
    std::vector<uint32_t> columns(own.begin(), own.end());
    std::ranges::sort(columns);
    return columns;
  };
  std::vector<uint32_t> both;
  std::ranges::set_intersection(sorted(plan.tested()), sorted(plan.wanted()),
                                std::back_inserter(both));
  FileRanges ranges;
  for (const StepGroup& group : step.groups()) {
    std::ranges::copy(chunks_of(plan.groups()[group.place], both),
                      std::back_inserter(ranges[group.file]));
  }
  return hold(std::move(ranges));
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
    const Ranges chunks = chunks_of(group, sure_columns(plan_, group.file->form));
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
