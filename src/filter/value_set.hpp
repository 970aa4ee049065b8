// The values of one type that meet a condition.
#pragma once

#include <span>

#include "filter/key_type.hpp"

namespace parquetry {

/// What `not` makes of a set: it takes the other values, or null too if the set lacked that.
enum class Negation : uint8_t { kNone, kOfValues, kOfAll };

/// Throws std::invalid_argument unless the condition has this many.
void expect_values(const Condition& condition, size_t count);

struct ValueSet {
  ValueSet() = default;
  /// Throws std::invalid_argument, which doesn't name the column.
  ValueSet(const Condition& condition, const KeyType& type, Negation negation = Negation::kNone);

  [[nodiscard]] bool contains(const Key& key) const;
  /// False only if it has no key from `low` to `high`.
  [[nodiscard]] bool reaches(const Key& low, const Key& high) const;
  /// Those of `keys` from `low` to `high`.
  [[nodiscard]] std::span<const Key> keys_within(const Key& low, const Key& high) const;
  [[nodiscard]] bool is_empty() const { return keys.empty() && !negated; }

  KeyType type;
  /// They ascend, and none repeats.
  std::vector<Key> keys;
  /// The keys are the members. Else the members are from the first key up to, but without, the
  /// second, if there is one.
  bool listed = true;
  /// The set has the other values instead.
  bool negated = false;
  /// It has null, whether negated or not.
  bool has_null = false;

 private:
  void list(std::span<const Literal> literals);
  void compare(Comparison comparison, const Literal& literal);
};

}  // namespace parquetry
