// The parts of a chunk's metadata that a plain read doesn't need. They are parsed on demand.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "format/bounding_box.hpp"
#include "format/encryption.hpp"

namespace parquetry {

class Input;

/// PLAIN values, without a length.
struct StoredBounds {
  std::optional<std::string_view> min;
  std::optional<std::string_view> max;

  bool operator==(const StoredBounds&) const = default;
};

/// Of a chunk or a page, as its writer gave them, right or not.
struct Statistics {
  int64_t rows = 0;
  /// Negative if not known.
  int64_t nulls = -1;
  int64_t nans = -1;
  StoredBounds bounds;
  /// From before column orders, when writers compared all values as signed.
  StoredBounds deprecated;
  /// Of a geospatial chunk, if it has a valid one.
  std::optional<BoundingBox> box;
};

/// Bytes of the file, valid or not. The offset is 0 where there are none.
struct Extent {
  int64_t offset = 0;
  int64_t size = 0;
};

/// The footer must outlive it.
struct ChunkInfo {
  ChunkInfo(const Footer& footer, size_t group, uint32_t column);

  [[nodiscard]] const Chunk& chunk() const { return footer.row_groups[group].chunks[column]; }
  /// The bytes from `offset` to the footer; 0 if it doesn't lie between the magic and the footer.
  [[nodiscard]] int64_t room_at(int64_t offset) const;
  /// Empty unless the extent lies between the magic and the footer. Of an encrypted chunk it gives
  /// the plaintext of the whole module that starts there, and throws if that is not authentic.
  [[nodiscard]] std::vector<uint8_t> read(const Input& input, Extent extent,
                                          ModuleType type = ModuleType::kBloomBitset) const;

  const Footer& footer;
  size_t group;
  uint32_t column;
  Statistics statistics;
  Extent offset_index;
  Extent column_index;
  /// Old writers give no size.
  Extent bloom_filter;
};

/// The members of the format's ColumnOrder union, by their ids. A file may hold others.
enum class ColumnOrder : uint8_t { kNone = 0, kByType = 1, kTotal = 2 };

/// One for each column.
std::vector<ColumnOrder> read_column_orders(const Footer& footer);

}  // namespace parquetry
