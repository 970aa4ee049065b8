#include "time_text.hpp"

#include <fmt/format.h>

#include <chrono>

namespace parquetry::cli {
namespace {

constexpr int64_t kSecondsPerDay = 86'400;

struct Division {
  int64_t quotient;
  int64_t remainder;  ///< never negative
};

Division divide_down(int64_t count, int64_t divisor) {
  const int64_t remainder = count % divisor;
  if (remainder < 0) return {count / divisor - 1, remainder + divisor};
  return {count / divisor, remainder};
}

int64_t units_per_second(int digits) {
  int64_t units = 1;
  for (int i = 0; i < digits; ++i) units *= 10;
  return units;
}

}  // namespace

std::string date_text(int64_t days) {
  // <chrono> has years of 16 bits, but the calendar repeats every 400 years.
  constexpr int64_t kDaysPerCycle = 146'097;
  const auto [cycles, day] = divide_down(days, kDaysPerCycle);
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{day}}};
  const int64_t year = static_cast<int>(date.year()) + 400 * cycles;
  return fmt::format("{:0{}}-{:02}-{:02}", year, year < 0 ? 5 : 4,
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

std::string time_text(int64_t count, int digits) {
  const auto [seconds, fraction] = divide_down(count, units_per_second(digits));
  const auto [hours, within_hour] = divide_down(seconds, 3600);
  std::string text = fmt::format("{:02}:{:02}:{:02}", hours, within_hour / 60, within_hour % 60);
  if (digits > 0) text += fmt::format(".{:0{}}", fraction, digits);
  return text;
}

std::string timestamp_text(int64_t count, int digits) {
  const auto [days, time] = divide_down(count, kSecondsPerDay * units_per_second(digits));
  return date_text(days) + 'T' + time_text(time, digits);
}

}  // namespace parquetry::cli
