// Decoded columns, before they are exported.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "device/device.hpp"
#include "format/field.hpp"

namespace parquetry {

/// Part of a device allocation. A column's buffers may share one; two columns never do.
struct Buffer {
  Memory memory;  ///< points at the buffer's first byte; null where there is no buffer
  size_t size = 0;
};

inline Buffer allocate_buffer(Device& device, size_t size) { return {device.allocate(size), size}; }

/// Gives buffers that have their sizes their parts of one allocation.
inline void allocate_together(Device& device, std::span<Buffer* const> buffers) {
  constexpr size_t kAlignment = 256;
  if (buffers.empty()) return;
  size_t size = 0;
  for (const Buffer* buffer : buffers) size = round_up(size, kAlignment) + buffer->size;
  const Memory memory = device.allocate(size);
  size = 0;
  for (Buffer* buffer : buffers) {
    size = round_up(size, kAlignment);
    buffer->memory = Memory(memory, memory.get() + size);
    size += buffer->size;
  }
}

/// One Field's data. A dictionary has its indices in `values` and its entries as its one child.
struct Array {
  int64_t length = 0;
  int64_t null_count = 0;
  /// The offsets have 64 bits.
  bool large = false;
  /// For strings that are about to be exported: `offsets` holds views (string_views.hpp).
  bool has_views = false;
  /// For a dictionary: the type of its indices, wider than the Field's if need be. Else kNull.
  TypeId index_type = TypeId::kNull;
  Buffer validity;
  Buffer offsets;
  Buffer values;
  HostVector<Array> children;
};

struct TableData {
  std::shared_ptr<const Schema> schema;
  HostVector<Array> columns;
  int64_t rows = 0;
  DeviceId device;
};

}  // namespace parquetry
