// What statistics say of a Variant path. Where its `value` holds nothing, its `typed_value` is all
// there is: it alone is read, and its bounds prune.
#pragma once

#include "filter/chunk_info.hpp"
#include "plan/plan.hpp"

namespace parquetry {

/// By form: the paths' `value` columns that hold nothing in any of the groups.
std::map<uint32_t, std::set<uint32_t>> empty_values(const Projection& projection,
                                                    std::span<const PlannedGroup> groups);

/// The fields by which a Pruner may judge each of a file's row groups.
class PrunableFields {
 public:
  /// Both must outlive it.
  PrunableFields(const Projection& tested, const DatasetFile& file);

  /// Moves to a row group, and tells whether schema() has changed. The first call does.
  bool move_to(size_t group);
  [[nodiscard]] const Schema& schema() const;

 private:
  const Projection& tested_;
  const DatasetFile& file_;
  /// For each path: whether its `typed_value` is among the fields.
  std::optional<std::vector<bool>> included_;
  std::optional<Schema> schema_;
  std::vector<ColumnOrder> orders_;
};

}  // namespace parquetry
