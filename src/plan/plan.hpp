// What a read, a scan or a take asks of a dataset: the columns, the filter, and the rows that may
// be wanted. Only pruning reads anything, and nothing here touches a device.
#pragma once

#include "filter/prune.hpp"
#include "plan/dataset.hpp"

namespace parquetry {

/// A row group with rows that may be wanted.
struct PlannedGroup : DatasetGroup {
  /// Of its first row, among the live rows of all chosen groups; or else in the plan's row_mask.
  int64_t first_chosen = 0;
  /// What skip_rows and num_rows leave.
  RowRange bounds;
  /// What pruning or a take leaves of that. They ascend, and there is at least one.
  std::vector<RowRange> ranges;
};

class Plan {
 public:
  /// `rows`, for a take, count through the chosen row groups. They ascend, and none repeats.
  /// `in_microseconds` is as in WantedColumns.
  Plan(std::shared_ptr<const Dataset> dataset, ReadOptions options,
       std::optional<std::span<const int64_t>> rows = std::nullopt,
       const std::vector<std::string>& in_microseconds = {});

  [[nodiscard]] const ReadOptions& options() const { return options_; }
  [[nodiscard]] const Dataset& dataset() const { return *dataset_; }
  /// In the order of the result.
  [[nodiscard]] std::span<const PlannedGroup> groups() const { return groups_; }
  [[nodiscard]] const Projection& wanted() const { return *wanted_; }

  /// Null without a filter.
  [[nodiscard]] const BoundFilter* filter() const { return filter_.get(); }
  /// The filter's columns, if there is one.
  [[nodiscard]] const Projection& tested() const { return *tested_; }

  /// Whether only the device learns which rows are wanted.
  [[nodiscard]] bool is_filtered() const { return !options_.filters.empty() || options_.row_mask; }
  /// Whether the ranges may hold deleted rows.
  [[nodiscard]] bool skips_deleted() const { return !is_take_; }
  /// Whether rows may be left out anywhere, not only at the ends.
  [[nodiscard]] bool is_sparse() const { return is_filtered() || is_take_; }

  /// What splits note of it.
  [[nodiscard]] PlannedFiles describe() const;

 private:
  /// Gives the number of their rows.
  int64_t choose_groups();
  /// Gives the caller's mask a bit for each deleted row too.
  void spread_mask(RowMask& mask);
  void take(std::span<const int64_t> rows, int64_t all_rows);
  [[nodiscard]] std::shared_ptr<const Projection> project_tested(
      const std::vector<std::string>& in_microseconds) const;
  void prune();
  /// The same columns, without the Variants' leaves that hold nothing in groups().
  void skip_empty_values(std::shared_ptr<const Projection>& projection) const;

  std::shared_ptr<const Dataset> dataset_;
  ReadOptions options_;
  bool is_take_;
  Dataset::Choice files_;
  std::shared_ptr<const Projection> wanted_;
  std::shared_ptr<const Projection> tested_;
  std::unique_ptr<BoundFilter> filter_;
  std::vector<PlannedGroup> groups_;
};

/// Whether the options count rows or row groups through all files, even those that can't match.
bool counts_rows(const ReadOptions& options);

/// The indexes of options.row_groups, or all, of `count` row groups.
std::vector<int64_t> chosen_groups(int64_t count, const ReadOptions& options, bool many_files);

/// The bytes from a row group's first page on, as many as its chunks have.
ByteRange row_group_bytes(const RowGroup& group);

}  // namespace parquetry
