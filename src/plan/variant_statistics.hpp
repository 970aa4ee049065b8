// What statistics say of a Variant path. Where its `value` holds nothing, its `typed_value` is all
// there is: it alone is read, and its bounds prune.
#pragma once

#include "filter/stored_column.hpp"
#include "plan/plan.hpp"

namespace parquetry {

/// The statistics of one file's `value` leaves.
class ValueStatistics {
 public:
  /// Both must outlive it.
  ValueStatistics(const Projection& projection, const DatasetFile& file);

  /// Whether the leaf at this place among the stored fields has only nulls, of either kind.
  [[nodiscard]] bool holds_nothing(size_t place, size_t group) const;

 private:
  const Footer& footer_;
  std::span<const Field> stored_;
  /// By place: those that are in no list.
  std::map<size_t, StoredColumn> columns_;
};

/// By form: the paths' `value` columns that hold nothing in any of the groups.
std::map<uint32_t, std::set<uint32_t>> empty_values(const Projection& projection,
                                                    std::span<const PlannedGroup> groups);

/// The fields by which a Pruner may judge each of a file's row groups.
class PrunableFields {
 public:
  /// Both must outlive it.
  PrunableFields(const Projection& tested, const DatasetFile& file)
      : tested_(tested), form_(file.form), values_(tested, file) {}

  /// Moves to a row group, and tells whether schema() has changed. The first call does.
  bool move_to(size_t group);
  [[nodiscard]] const Schema& schema() const { return schema_ ? *schema_ : tested_.stored(form_); }

 private:
  const Projection& tested_;
  uint32_t form_;
  ValueStatistics values_;
  /// For each path: whether its `typed_value` is among the fields.
  std::optional<std::vector<bool>> included_;
  std::optional<Schema> schema_;
};

}  // namespace parquetry
