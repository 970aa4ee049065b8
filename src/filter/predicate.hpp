// A filter's test that is no set of values, and so has a kernel of its own.
#pragma once

#include <span>

#include "column/array.hpp"
#include "filter/stored_column.hpp"

namespace parquetry {

/// Any thread may use it. The filter deals with nulls, and with `not`.
class Predicate {
 public:
  Predicate() = default;
  Predicate(const Predicate&) = delete;
  Predicate& operator=(const Predicate&) = delete;
  virtual ~Predicate() = default;

  /// Queues the work for a bit for each row, set where it is true. The bits of rows with a null,
  /// and those after the last row, mean nothing. A predicate of one column is given a dictionary's
  /// entries in place of its rows.
  [[nodiscard]] virtual DeviceArray<uint32_t> evaluate(
      Device& device, std::span<const Array* const> columns) const = 0;

  /// False only if it can't have this outcome for any values of these contents, one for each
  /// column.
  [[nodiscard]] virtual bool may_be(bool outcome, std::span<const Contents> contents) const = 0;
};

}  // namespace parquetry
