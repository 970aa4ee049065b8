#pragma once

#include <cstdint>
#include <string>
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
};

struct Condition {
  /// A top-level column that is no list or map; "a.b" is field b of struct a.
  std::string column;
  Comparison comparison = Comparison::kEqual;
  /// Any number for kIn and kNotIn, none for kIsNull and kIsNotNull, and else one.
  std::vector<Literal> values;
};

/// A row matches if it meets all conditions of any inner list. With no list, every row matches.
using Filter = std::vector<std::vector<Condition>>;

}  // namespace parquetry
