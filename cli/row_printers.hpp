// Batches of rows to standard output, in each of cat's formats, on many threads.
#pragma once

#include <memory>

#include "cat.hpp"
#include "parquetry/table.hpp"

namespace parquetry::cli {

class RowPrinter {
 public:
  /// Is told how many more rows have been printed.
  using Watch = std::function<void(std::int64_t rows)>;

  virtual ~RowPrinter() = default;

  /// All batches have one schema. Rows may be held back, to be aligned with later ones.
  virtual void print(const Table& batch) = 0;
  /// Prints the rows that are held back, if they have waited long.
  virtual void print_overdue() {}
  virtual void print_held() {}
};

std::unique_ptr<RowPrinter> make_row_printer(const CatOptions& options, RowPrinter::Watch watch);

}  // namespace parquetry::cli
