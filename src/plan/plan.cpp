#include "plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/waiting.hpp"
#include "format/chunk_range.hpp"
#include "plan/columns.hpp"
#include "plan/live_rows.hpp"
#include "plan/variant_statistics.hpp"

namespace parquetry {
namespace {

int64_t not_negative(const char* name, std::optional<int64_t> number) {
  if (number && *number < 0)
    throw std::invalid_argument(fmt::format("{} is negative: {}", name, *number));
  return number.value_or(INT64_MAX);
}

void check_mask(const RowMask& mask, int64_t rows) {
  if (mask.rows != rows) {
    throw std::invalid_argument(
        fmt::format("row_mask has {} rows, and the chosen row groups have {}", mask.rows, rows));
  }
  if (std::ssize(mask.bits) < divide_up<int64_t>(rows, 8)) {
    throw std::invalid_argument(
        fmt::format("row_mask has {} bytes, too few for {} rows", mask.bits.size(), rows));
  }
}

void check_byte_range(ByteRange range, const Dataset& dataset) {
  if (range.begin < 0 || range.end < range.begin) {
    throw std::invalid_argument(
        fmt::format("byte_range can't be from {} to {}", range.begin, range.end));
  }
  if (dataset.listing().files.size() != 1) {
    throw std::invalid_argument(fmt::format("byte_range is for one file, and there are {}",
                                            dataset.listing().files.size()));
  }
}

/// parquet-mr's rule, by which ranges that cover a file give each row group once.
bool has_middle_in(const DatasetGroup& group, ByteRange range) {
  const ByteRange bytes = row_group_bytes(group.file->footer.row_groups[group.index]);
  // A footer with wrong offsets must not lose a row group.
  const int64_t middle =
      std::min(bytes.begin + (bytes.end - bytes.begin) / 2, group.file->footer.offset);
  return middle >= range.begin && middle < range.end;
}

/// The group's rows that hold these of its live ones.
RowRange stored_range(const DatasetGroup& group, RowRange live) {
  if (live.end - live.begin == group.live_rows()) return {0, group.rows};
  LiveRows rows(group);
  return {rows.stored_row(live.begin), rows.stored_row(live.end - 1) + 1};
}

std::vector<RowRange> cut_to(std::vector<RowRange> ranges, RowRange bounds) {
  for (RowRange& range : ranges) {
    range = {std::max(range.begin, bounds.begin), std::min(range.end, bounds.end)};
  }
  std::erase_if(ranges, [](const RowRange& range) { return range.begin >= range.end; });
  return ranges;
}

}  // namespace

Plan::Plan(std::shared_ptr<const Dataset> dataset, ReadOptions options,
           std::optional<std::span<const int64_t>> rows,
           const std::vector<std::string>& in_microseconds)
    : dataset_(std::move(dataset)),
      options_(std::move(options)),
      is_take_(rows.has_value()),
      files_(dataset_->choose(options_.filters)) {
  if (dataset_->is_one_file()) options_.match_by_id = false;
  wanted_ =
      dataset_->project(files_, options_,
                        {options_.columns, options_.file_column, options_.position_column,
                         in_microseconds, options_.variant_fields, options_.unshred_variants});
  const int64_t all_rows = choose_groups();
  if (options_.row_mask) {
    check_mask(*options_.row_mask, all_rows);
    if (std::ranges::any_of(groups_, &PlannedGroup::deleted)) spread_mask(*options_.row_mask);
  }
  if (rows) take(*rows, all_rows);
  if (!options_.filters.empty()) {
    tested_ = project_tested(in_microseconds);
    filter_ = std::make_unique<BoundFilter>(options_.filters, *tested_->schema());
    prune();
  }
  std::erase_if(groups_, [](const PlannedGroup& group) { return group.ranges.empty(); });
  skip_empty_values(wanted_);
  skip_empty_values(tested_);
}

std::shared_ptr<const Projection> Plan::project_tested(
    const std::vector<std::string>& in_microseconds) const {
  const std::vector<std::string> names = filter_columns(options_.filters);
  WantedColumns tested{.names = names, .in_microseconds = in_microseconds};
  std::ranges::copy_if(
      options_.variant_fields, std::back_inserter(tested.variant_fields),
      [&](const auto& field) { return std::ranges::count(names, field.name) != 0; });
  try {
    return dataset_->project(files_, options_, tested);
  } catch (const UnknownColumn& error) {
    if (!is_compared_with(options_.filters, error.name)) throw;
    throw std::invalid_argument(
        fmt::format("{} (in a filter, text goes in single quotes)", error.what()));
  }
}

void Plan::skip_empty_values(std::shared_ptr<const Projection>& projection) const {
  if (projection == nullptr || projection->wanted().variant_fields.empty()) return;
  WantedColumns fewer = projection->wanted();
  fewer.empty_values = empty_values(*projection, groups_);
  if (!fewer.empty_values.empty()) projection = dataset_->project(files_, options_, fewer);
}

int64_t Plan::choose_groups() {
  int64_t to_skip = not_negative("skip_rows", options_.skip_rows);
  int64_t to_read = not_negative("num_rows", options_.num_rows);
  if (const int64_t limit = not_negative("limit", options_.limit); !is_filtered() || limit == 0) {
    to_read = std::min(to_read, limit);
  }
  if (options_.byte_range) check_byte_range(*options_.byte_range, *dataset_);

  const std::span<const DatasetGroup> all = dataset_->groups();
  const std::vector<int64_t> chosen =
      chosen_groups(std::ssize(all), options_, dataset_->files().size() != 1);
  groups_.reserve(chosen.size());
  int64_t rows = 0;
  for (const int64_t index : chosen) {
    const DatasetGroup& group = all[index];
    if (options_.byte_range && !has_middle_in(group, *options_.byte_range)) continue;
    const int64_t skipped = std::min(to_skip, group.live_rows());
    const int64_t taken = std::min(to_read, group.live_rows() - skipped);
    to_skip -= skipped;
    to_read -= taken;
    if (taken != 0 && files_.matches[group.file - dataset_->files().data()]) {
      const RowRange bounds = stored_range(group, {skipped, skipped + taken});
      groups_.push_back({group, rows, bounds, {bounds}});
    }
    if (__builtin_add_overflow(rows, group.live_rows(), &rows))
      throw LimitError("the row groups have 2^63 rows or more");
  }
  return rows;
}

void Plan::spread_mask(RowMask& mask) {
  RowMask spread;
  for (PlannedGroup& group : groups_) {
    const int64_t first = std::exchange(group.first_chosen, spread.rows);
    spread.rows += group.rows;
    spread.bits.resize(divide_up<int64_t>(spread.rows, 8));
    LiveRows live(group);
    for (int64_t from = first; from < first + group.live_rows(); ++from) {
      const int64_t to = group.first_chosen + live.stored_row(from - first);
      spread.bits[to / 8] |= (mask.bits[from / 8] >> from % 8 & 1) << to % 8;
    }
  }
  mask = std::move(spread);
}

void Plan::take(std::span<const int64_t> rows, int64_t all_rows) {
  if (is_filtered() || options_.skip_rows != 0 || options_.num_rows || options_.limit) {
    throw std::invalid_argument(
        "take chooses its rows by index, so it can't have filters, row_mask, skip_rows, num_rows "
        "or limit");
  }
  if (!rows.empty() && (rows.front() < 0 || rows.back() >= all_rows)) {
    throw std::invalid_argument(fmt::format("there is no row {}: the number of rows is {}",
                                            rows.front() < 0 ? rows.front() : rows.back(),
                                            all_rows));
  }
  auto next = rows.begin();
  for (PlannedGroup& group : groups_) {
    group.ranges.clear();
    const auto has_next = [&] {
      return next != rows.end() && *next - group.first_chosen < group.live_rows();
    };
    if (!has_next()) continue;
    for (LiveRows live(group); has_next(); ++next) {
      const int64_t row = live.stored_row(*next - group.first_chosen);
      if (group.ranges.empty() || group.ranges.back().end != row)
        group.ranges.push_back({row, row});
      ++group.ranges.back().end;
    }
  }
}

void Plan::prune() {
  in_reads(dataset_->is_remote(), groups_.size(), 2, [&](size_t begin, size_t end) {
    std::optional<PrunableFields> fields;
    std::optional<Pruner> pruner;
    const DatasetFile* file = nullptr;
    for (PlannedGroup& group : std::span(groups_).subspan(begin, end - begin)) {
      in_file(group.file->input->name(), [&] {
        if (std::exchange(file, group.file) != group.file) fields.emplace(*tested_, *file);
        if (fields->move_to(group.index)) {
          pruner.emplace(*filter_, *file->input, file->footer, fields->schema(),
                         dataset_->constants(file->index), file->indexes);
        }
        group.ranges = cut_to(pruner->candidate_rows(group.index), group.bounds);
      });
    }
  });
}

PlannedFiles Plan::describe() const {
  PlannedFiles planned = dataset_->describe(
      files_, wanted_->has_spares() || (tested_ != nullptr && tested_->has_spares()));
  for (const PlannedGroup& group : groups_)
    planned.groups.push_back({group.file->index, group.index});
  return planned;
}

bool counts_rows(const ReadOptions& options) {
  return options.row_groups || options.skip_rows != 0 || options.num_rows || options.row_mask;
}

std::vector<int64_t> chosen_groups(int64_t count, const ReadOptions& options, bool many_files) {
  std::vector<int64_t> groups(options.row_groups ? options.row_groups->size() : count);
  for (int64_t i = 0; i < std::ssize(groups); ++i) {
    groups[i] = options.row_groups ? (*options.row_groups)[i] : i;
    if (groups[i] < 0 || groups[i] >= count) {
      throw std::invalid_argument(fmt::format("there is no row group {}: the {} {}", groups[i],
                                              many_files ? "files have" : "file has", count));
    }
  }
  return groups;
}

ByteRange row_group_bytes(const RowGroup& group) {
  // Beyond any file, and small enough to add up.
  constexpr int64_t kHuge = int64_t{1} << 60;
  const auto sane = [&](int64_t number) { return std::clamp<int64_t>(number, 0, kHuge); };
  const int64_t begin = group.chunks.empty() ? 0 : sane(first_page(group.chunks[0]));
  int64_t size = 0;
  for (const Chunk& chunk : group.chunks) size = sane(size + sane(chunk.compressed_size));
  return {begin, begin + size};
}

}  // namespace parquetry
