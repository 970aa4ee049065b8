#include "format/time_rules.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

namespace parquetry {
namespace {

constexpr std::string_view kSparkVersionKey = "org.apache.spark.version";
constexpr std::string_view kLegacyDatesKey = "org.apache.spark.legacyDateTime";
constexpr std::string_view kLegacyInt96Key = "org.apache.spark.legacyINT96";
constexpr std::string_view kZoneKey = "org.apache.spark.timeZone";

/// Takes the digits at the front of `text`.
std::optional<uint32_t> take_number(std::string_view& text) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(end - text.data());
  return error == std::errc{} ? std::optional(number) : std::nullopt;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool is_before(std::string_view version, uint32_t major, uint32_t minor) {
  const std::optional<uint32_t> own_major = take_number(version);
  take_prefix(version, ".");
  return own_major &&
         std::pair(*own_major, take_number(version).value_or(0)) < std::pair(major, minor);
}

/// Unset unless the zone has always had one offset. Spark takes the others' old offsets from tables
/// of its own, which differ from any system's.
std::optional<int32_t> fixed_offset(std::string_view zone) {
  constexpr std::string_view kUtc[] = {"UTC",       "UCT",       "GMT", "GMT0",
                                       "Greenwich", "Universal", "Zulu"};
  // Spark rebases with java.util.TimeZone, which doesn't know these forms and takes them as UTC.
  const auto starts = [&](std::string_view prefix) { return zone.starts_with(prefix); };
  if (zone == "Z" || starts("+") || starts("-") || starts("UTC+") || starts("UTC-")) return 0;
  const bool posix = take_prefix(zone, "Etc/");
  if (std::ranges::count(kUtc, zone) != 0) return 0;
  const bool plus = take_prefix(zone, "GMT+");
  if (!plus && !take_prefix(zone, "GMT-")) return std::nullopt;
  const std::optional<uint32_t> hours = take_number(zone);
  std::optional<uint32_t> minutes = 0;
  if (!posix && zone.size() == 3 && take_prefix(zone, ":")) minutes = take_number(zone);
  if (!hours || !minutes || *hours > 14 || *minutes > 59 || !zone.empty()) return std::nullopt;
  const auto seconds = static_cast<int32_t>((*hours * 60 + *minutes) * 60);
  // Etc/GMT+5 is 5 hours behind.
  return plus != posix ? seconds : -seconds;
}

}  // namespace

TimeRules time_rules(const Footer& footer, const TimeOptions& options) {
  const std::optional<std::string_view> version = footer.value_of(kSparkVersionKey);
  const bool by_spark = version || footer.value_of(kSparkSchemaKey);
  TimeRules rules;
  rules.int96_unit =
      options.int96_unit.value_or(by_spark ? TimeUnit::kMicrosecond : TimeUnit::kNanosecond);
  if (by_spark && rules.int96_unit == TimeUnit::kMicrosecond) {
    rules.int96_conversion = Conversion::kInt96Wrapping;
  }
  // Without a version, Spark 4 too takes the values as they are stored.
  if (!version || !options.rebase_calendar) return rules;
  const bool dates = is_before(*version, 3, 0) || footer.value_of(kLegacyDatesKey);
  const bool int96 = is_before(*version, 3, 1) || footer.value_of(kLegacyInt96Key);
  if (!dates && !int96) return rules;
  const std::optional<int32_t> offset = fixed_offset(footer.value_of(kZoneKey).value_or(""));
  const Calendar instants = offset ? Calendar::kHybrid : Calendar::kHybridInUnknownZone;
  rules.zone_offset = offset.value_or(0);
  if (dates) {
    rules.dates = Calendar::kHybrid;
    rules.timestamps = instants;
  }
  if (int96) rules.int96 = instants;
  return rules;
}

}  // namespace parquetry
