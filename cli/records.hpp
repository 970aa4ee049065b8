// Rows of text to standard output, as CSV or as an aligned table.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace parquetry::cli {

/// One row's fields, as raw text; unset where null.
using Record = std::vector<std::optional<std::string>>;

/// CSV can only quote, so on a terminal the fields get the escapes of printable too.
void write_csv(const Record& record);

struct AlignedColumn {
  std::size_t width = 0;
  bool to_right = false;
};

class AlignedWriter {
 public:
  /// Cells are cut to `max_width`, unless it is 0.
  AlignedWriter(std::vector<AlignedColumn> columns, std::size_t max_width)
      : columns_(std::move(columns)), max_width_(max_width) {}

  /// Widens the columns to hold `record`.
  void make_room(const Record& record);
  void write(const Record& record) const;
  void write_rule() const;

 private:
  std::vector<AlignedColumn> columns_;
  std::size_t max_width_;
};

}  // namespace parquetry::cli
