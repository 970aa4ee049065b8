#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "parquetry/time_unit.hpp"

namespace parquetry {

/// A number of any size and precision, as text: "-12.50", "1e30".
struct Decimal {
  std::string text;
};

/// Days since 1970-01-01.
struct Date {
  std::int64_t days = 0;
};

/// Units since midnight.
struct TimeOfDay {
  std::int64_t count = 0;
  TimeUnit unit = TimeUnit::kMicrosecond;
};

/// Units since 1970-01-01 00:00.
struct Timestamp {
  std::int64_t count = 0;
  TimeUnit unit = TimeUnit::kMicrosecond;
  /// An instant, for columns with a time zone; else a local time, for those without.
  bool utc = false;
};

struct Duration {
  std::int64_t count = 0;
  TimeUnit unit = TimeUnit::kMicrosecond;
};

/// std::monostate is null. A std::string holds text, bytes, or the 16 bytes of a UUID.
using Literal = std::variant<std::monostate, bool, std::int64_t, double, Decimal, std::string, Date,
                             TimeOfDay, Timestamp, Duration>;

enum class Comparison : std::uint8_t {
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kIn,
  kNotIn,
  kIsNull,
  kIsNotNull,
  /// Both ends are included.
  kBetween,
  /// In the pattern, % is any text and _ any character. A backslash makes the next one plain.
  kLike,
  /// A geometry's bounding box meets the box of four values: xmin, ymin, xmax, ymax.
  kIntersects,
  /// These join a condition's parts, in SQL's three-valued logic. kNot negates their `and`.
  kAnd,
  kOr,
  kNot,
};

/// A test of a column, or a tree of them: `a && (b || !c)`.
struct Condition {
  /// A top-level column; "a.b" is field b of struct a. Only kIsNull and kIsNotNull can test a list,
  /// a map or a struct.
  std::string column;
  Comparison comparison = Comparison::kEqual;
  /// Any number for kIn and kNotIn, none for kIsNull and kIsNotNull, two for kBetween, four for
  /// kIntersects, else one.
  std::vector<Literal> values;
  /// For kEqual to kGreaterOrEqual: the column to compare with, in place of a value.
  std::optional<std::string> other_column = std::nullopt;
  /// For kAnd, kOr and kNot, which have nothing else.
  std::vector<Condition> parts = {};
};

Condition operator&&(Condition left, Condition right);
Condition operator||(Condition left, Condition right);
Condition operator!(Condition condition);

/// A row matches if it meets all conditions of any inner list. With no list, every row matches.
using Filter = std::vector<std::vector<Condition>>;

/// Reads "a >= 5 and (b like 'x%' or c is null)". Throws std::invalid_argument.
Filter parse_filter(std::string_view text);

}  // namespace parquetry
