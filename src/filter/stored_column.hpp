// How one file stores a column's values, and what its statistics prove about them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "filter/chunk_info.hpp"
#include "filter/key_type.hpp"
#include "filter/writers.hpp"

namespace parquetry {

struct KeyRange {
  Key low;
  Key high;
};

/// What some rows may hold.
struct Contents {
  bool nulls = true;
  /// Anything but nulls.
  bool values = true;
  bool nans = true;
  /// If known: all values but NaNs lie in it.
  std::optional<KeyRange> bounds;
  /// If known: all geometries lie in it.
  std::optional<BoundingBox> box;
};

class StoredColumn {
 public:
  StoredColumn(const Footer& footer, const Field& leaf, ColumnOrder order, Trust trust);

  [[nodiscard]] const KeyType& type() const { return type_; }
  /// The bounds that the writer claims, trusted or not. Unset if their order is not known, or if
  /// one is missing, a NaN or no value of the column.
  [[nodiscard]] std::optional<KeyRange> claimed_bounds(const Statistics& statistics) const;

  // The rest is for a column in no list.

  /// By those statistics that are trusted, unless they contradict each other.
  [[nodiscard]] Contents chunk_contents(const Statistics& chunk) const;
  /// The same for each page. Empty if the pages contradict the chunk.
  [[nodiscard]] std::vector<Contents> page_contents(const Statistics& chunk,
                                                    std::span<const Statistics> pages) const;
  [[nodiscard]] bool trusts_pages() const;
  [[nodiscard]] bool trusts_bloom_filter() const;
  /// The PLAIN value that a bloom filter would have hashed; unset if writers may differ on it.
  [[nodiscard]] std::optional<std::string> hashed_form(const Key& key) const;

 private:
  [[nodiscard]] Contents contents(const Statistics& statistics, uint16_t trusted) const;
  [[nodiscard]] bool counts_agree(const Statistics& chunk, std::span<const Statistics> pages) const;
  [[nodiscard]] bool bounds_agree(const KeyRange& chunk, std::span<const Contents> pages) const;
  /// Unset if the bytes are no value of the column, or a NaN.
  [[nodiscard]] std::optional<Key> key_of(std::string_view plain) const;
  [[nodiscard]] std::optional<Key> integer_key(const std::string& little_endian) const;

  LeafType leaf_;
  KeyType type_;
  Trust trust_;
  /// The statistic that its bounds are; 0 if they have no known order.
  uint16_t kind_;
  /// The footer names the order of the bounds, or all writers use the same.
  bool states_order_;
  bool nullable_;
  bool top_level_;
  /// In Spark's legacy calendar, values below this key are not read as they are stored.
  Key first_unchanged_;
};

}  // namespace parquetry
