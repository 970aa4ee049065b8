// A filter and decoded columns to a mask of the matching rows.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "column/array.hpp"
#include "filter/bound_filter.hpp"

namespace parquetry {

/// Holds the filter's literals in device memory, so one should serve all batches on its device. The
/// filter must outlive it.
class FilterEvaluator {
 public:
  FilterEvaluator(Device& device, const BoundFilter& filter);

  /// Queues the work, in two launches and one for each predicate, and doesn't wait. `columns` are
  /// the schema's, with `rows` rows each. The filter's columns are found among them by name, and
  /// have the types that it was bound to, as dictionaries or not. The result has a bit for each
  /// row, then zeros, and a spare word. If `given` is not null, it is a mask in device memory that
  /// rows must be in too.
  [[nodiscard]] DeviceArray<uint32_t> matching_rows(Device& device, const Schema& schema,
                                                    std::span<const Array> columns, int64_t rows,
                                                    const uint32_t* given = nullptr) const;

 private:
  struct Places;

  /// Those of the last call, if they still suit the schema.
  [[nodiscard]] std::shared_ptr<const Places> places_in(const Schema& schema) const;

  const BoundFilter& filter_;
  /// For each test in turn: see KeyTest.
  std::vector<DeviceArray<uint64_t>> keys_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Places> places_;
};

}  // namespace parquetry
