#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "parquetry/table.hpp"

namespace parquetry {

struct ScanOptions {
  /// The most rows in a batch.
  std::optional<std::int64_t> batch_rows;
  /// The most bytes in a batch of more than one row, its dictionaries' entries aside.
  std::optional<std::int64_t> batch_bytes;
  /// The most bytes that the scan holds on the device, without the batches that it has handed
  /// over. Unset: half of what is free when it starts.
  std::optional<std::int64_t> memory_limit;
};

/// Batches of rows, in order and with one schema. The next one is made while the caller works on
/// this one. Destroying a Scan waits for the step in progress.
class Scan {
 public:
  class State;

  /// It has no batch.
  Scan();
  explicit Scan(std::unique_ptr<State> state);
  Scan(Scan&&) noexcept;
  Scan& operator=(Scan&&) noexcept;
  ~Scan();

  /// The next batch, on which the device has finished; nothing after the last, or after an error.
  /// No batch is empty, except the only one of a scan that has no rows.
  std::optional<Table> next();

 private:
  std::unique_ptr<State> state_;
};

}  // namespace parquetry
