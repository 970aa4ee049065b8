// How one file stores a column's values, and which of its statistics can be believed.
#pragma once

#include "filter/chunk_notes.hpp"
#include "filter/key_type.hpp"

namespace parquetry {

/// What some rows may hold.
struct Contents {
  bool nulls = true;
  /// Anything but nulls.
  bool values = true;
  bool nans = true;
  /// If known: keys between which all values but NaNs lie.
  std::optional<std::pair<Key, Key>> bounds;
};

class StoredColumn {
 public:
  /// `leaf` is in no list.
  StoredColumn(const Footer& footer, const Field& leaf);

  [[nodiscard]] Contents contents(const Statistics& statistics) const;
  /// The PLAIN value that a bloom filter would have hashed; unset if writers may differ on it.
  [[nodiscard]] std::optional<std::string> hashed_form(const Key& key) const;

 private:
  /// Unset if the bytes are no value of the column, or a NaN.
  [[nodiscard]] std::optional<Key> key_of(const std::string& plain) const;
  [[nodiscard]] std::optional<Key> integer_key(const std::string& little_endian) const;
  [[nodiscard]] std::optional<std::pair<Key, Key>> bounds(const Statistics& statistics) const;

  LeafType leaf_;
  KeyType type_;
  bool nullable_ = false;
  /// A null count of 0 proves that there are none.
  bool counts_nulls_ = false;
  bool has_bounds_ = false;
  bool has_deprecated_bounds_ = false;
};

}  // namespace parquetry
