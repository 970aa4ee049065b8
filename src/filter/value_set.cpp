#include "filter/value_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace parquetry {
namespace {

/// The keys from `begin` up to `end` are equal to a literal. Unset is the end of all keys.
struct EqualKeys {
  std::optional<Key> begin;
  std::optional<Key> end;
};

EqualKeys equal_keys(const KeyPlace& place, const KeyType& type) {
  if (!place.ceiling || !place.exact) return {place.ceiling, place.ceiling};
  const Key& key = *place.ceiling;
  if (type.form == KeyForm::kFloat && (key == float_key_of(0.0) || key == float_key_of(-0.0))) {
    return {float_key_of(-0.0), key_after(float_key_of(0.0), type)};
  }
  return {key, key_after(key, type)};
}

}  // namespace

void expect_values(const Condition& condition, size_t count) {
  if (condition.values.size() == count) return;
  throw std::invalid_argument(fmt::format("the comparison takes {} value{}, not {}", count,
                                          count == 1 ? "" : "s", condition.values.size()));
}

ValueSet::ValueSet(const Condition& condition, const KeyType& type, Negation negation)
    : type(type) {
  const Comparison comparison = condition.comparison;
  if (comparison == Comparison::kIsNull || comparison == Comparison::kIsNotNull) {
    expect_values(condition, 0);
    has_null = comparison == Comparison::kIsNull;
    negated = !has_null;
  } else if (comparison == Comparison::kIn || comparison == Comparison::kNotIn) {
    list(condition.values);
    negated = comparison == Comparison::kNotIn;
    has_null ^= negated;
  } else {
    expect_values(condition, 1);
    const Literal& literal = condition.values[0];
    if (!std::holds_alternative<std::monostate>(literal)) compare(comparison, literal);
  }
  negated ^= negation != Negation::kNone;
  has_null ^= negation == Negation::kOfAll;
}

void ValueSet::list(std::span<const Literal> literals) {
  keys.reserve(literals.size());
  for (const Literal& literal : literals) {
    if (std::holds_alternative<std::monostate>(literal)) {
      has_null = true;
    } else if (KeyPlace place = place_of(literal, type); place.ceiling && place.exact) {
      keys.push_back(std::move(*place.ceiling));
    }
  }
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
}

void ValueSet::compare(Comparison comparison, const Literal& literal) {
  const EqualKeys equal = equal_keys(place_of(literal, type), type);
  negated = comparison == Comparison::kNotEqual;
  if (const auto* real = std::get_if<double>(&literal); real && std::isnan(*real)) return;
  if (negated || comparison == Comparison::kEqual) {
    for (auto key = equal.begin; key && key != equal.end; key = key_after(*key, type)) {
      keys.push_back(*key);
    }
    return;
  }
  // NaNs lie beyond the infinities, and are neither less nor greater than anything.
  const bool floats = type.form == KeyForm::kFloat;
  std::optional<Key> begin =
      floats ? float_key_of(-HUGE_VAL) : Key(type.form == KeyForm::kBytes ? 0 : type.size, '\0');
  std::optional<Key> end = floats ? key_after(float_key_of(HUGE_VAL), type) : std::nullopt;
  if (comparison == Comparison::kLess) end = equal.begin;
  if (comparison == Comparison::kLessOrEqual) end = equal.end;
  if (comparison == Comparison::kGreater) begin = equal.end;
  if (comparison == Comparison::kGreaterOrEqual) begin = equal.begin;
  listed = false;
  if (!begin || begin == end) return;
  keys.push_back(*begin);
  if (end) keys.push_back(*end);
}

bool ValueSet::contains(const Key& key) const {
  const auto passed = std::ranges::upper_bound(keys, key) - keys.begin();
  return (listed ? passed != 0 && keys[passed - 1] == key : passed == 1) != negated;
}

std::span<const Key> ValueSet::keys_within(const Key& low, const Key& high) const {
  return {std::ranges::lower_bound(keys, low), std::ranges::upper_bound(keys, high)};
}

bool ValueSet::reaches(const Key& low, const Key& high) const {
  if (contains(low)) return true;
  if (negated) return listed ? low != high : !(keys.size() == 1 || high < keys[1]);
  return listed ? !keys_within(low, high).empty()
                : !keys.empty() && low < keys[0] && keys[0] <= high;
}

}  // namespace parquetry
