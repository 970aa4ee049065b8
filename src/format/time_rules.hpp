// What a file's writer and the caller's options mean for its dates and timestamps.
#pragma once

#include <optional>

#include "format/field.hpp"
#include "format/footer.hpp"

namespace parquetry {

/// Its schema, as JSON: the only key that Spark wrote up to 2.4.5.
inline constexpr std::string_view kSparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata";

/// As in ReadOptions.
struct TimeOptions {
  std::optional<TimeUnit> int96_unit;
  bool rebase_calendar = true;
};

struct TimeRules {
  TimeUnit int96_unit = TimeUnit::kNanosecond;
  Conversion int96_conversion = Conversion::kInt96;
  Calendar dates = Calendar::kProleptic;
  /// Of instants in milliseconds or microseconds. Spark never rebased others.
  Calendar timestamps = Calendar::kProleptic;
  Calendar int96 = Calendar::kProleptic;
  /// For Calendar::kHybrid: the seconds that the writer's zone is ahead of UTC.
  int32_t zone_offset = 0;

  bool operator==(const TimeRules&) const = default;
};

TimeRules time_rules(const Footer& footer, const TimeOptions& options);

}  // namespace parquetry
