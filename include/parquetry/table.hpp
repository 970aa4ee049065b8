#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "parquetry/arrow_abi.h"

namespace parquetry {

struct TableData;

/// Arrow arrays on one device, one contiguous array a column. Copies share the memory.
class Table {
 public:
  explicit Table(std::shared_ptr<const TableData> data) : data_(std::move(data)) {}

  [[nodiscard]] std::int64_t num_rows() const;
  [[nodiscard]] std::size_t num_columns() const;
  [[nodiscard]] std::vector<std::string> column_names() const;
  /// "cpu" or "cuda:N".
  [[nodiscard]] std::string device() const;

  /// A table of one column, which shares that column's memory and keeps no other's.
  [[nodiscard]] Table column(std::size_t index) const;

  /// The table in host memory: a copy, unless it is there already.
  [[nodiscard]] Table to_cpu() const;

  /// Hands out the type of export_table's array.
  void export_schema(ArrowSchema* schema) const;
  /// Hands out one column by the Arrow C Device Data Interface, with no copy. The array keeps
  /// that column's memory, and no other's, until it is released.
  void export_column(std::size_t index, ArrowSchema* schema, ArrowDeviceArray* array) const;
  /// Hands out all columns, as a struct array.
  void export_table(ArrowSchema* schema, ArrowDeviceArray* array) const;

  /// For parquetry's own use.
  [[nodiscard]] const TableData& data() const { return *data_; }

 private:
  std::shared_ptr<const TableData> data_;
};

}  // namespace parquetry
