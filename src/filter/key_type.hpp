// Keys on the host, and where a literal falls among those of a column.
#pragma once

#include <bit>
#include <optional>

#include "filter/keys.hpp"
#include "format/field.hpp"
#include "parquetry/filter.hpp"

namespace parquetry {

/// A number's key is big-endian, so that all keys compare as strings.
using Key = std::string;

Key word_key(uint64_t word);
/// The 64 bits of a number's key that start at `byte`.
uint64_t key_word(const Key& key, size_t byte = 0);
inline Key float_key_of(double value) {
  return word_key(double_key(std::bit_cast<uint64_t>(value)));
}
inline double float_of(const Key& key) { return float_of_key(key_word(key)); }

/// Columns of one kind take the same literals, and give them the same meaning.
enum class ValueKind : uint8_t {
  kNull,
  kBool,
  /// Integers and decimals.
  kExact,
  kFloat,
  kBytes,
  kUuid,
  /// Dates too.
  kLocalTime,
  kInstant,
  kTimeOfDay,
  kDuration,
};

struct KeyType {
  ValueKind kind = ValueKind::kNull;
  KeyForm form = KeyForm::kNone;
  /// The bytes of a number's key.
  uint32_t size = sizeof(uint64_t);
  /// For decimals.
  int32_t scale = 0;
  /// For times: the length of their unit.
  int64_t nanoseconds = 0;

  bool operator==(const KeyType&) const = default;
};

/// A list, a map or a struct gets one that is good only for tests of null.
KeyType key_type(const Field& leaf);

struct KeyPlace {
  /// The least key that is not below the literal; unset if all are below it.
  std::optional<Key> ceiling;
  /// That key is the literal's own.
  bool exact = false;
};

/// `literal` is not null. A NaN is above all integers and decimals. Throws std::invalid_argument,
/// which doesn't name the column.
KeyPlace place_of(const Literal& literal, const KeyType& type);

/// The value that has this key in a column of `type`.
Literal literal_of(const Key& key, const DataType& type);

/// The next greater key, if there is one.
std::optional<Key> key_after(Key key, const KeyType& type);

}  // namespace parquetry
