// Brings a table from a GPU to host memory.
#pragma once

#include "column/array.hpp"

namespace parquetry {

enum class HostMemory : uint8_t {
  kPageable,
  /// As far as there is any. The GPU fills it without the host's threads, but it can't be swapped
  /// out, and a fork copies it.
  kPinned,
};

TableData copy_to_host(const TableData& table, HostMemory memory = HostMemory::kPageable);

}  // namespace parquetry
