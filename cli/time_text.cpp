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

/// With zeros in front, up to `digits`.
void append_padded(std::string& out, int64_t number, size_t digits) {
  if (number < 0) out += '-';
  const fmt::format_int text(std::abs(number));
  for (size_t size = text.size(); size < digits; ++size) out += '0';
  out.append(text.data(), text.size());
}

void append_part(std::string& out, char separator, int64_t two_digits) {
  out += {separator, static_cast<char>('0' + two_digits / 10),
          static_cast<char>('0' + two_digits % 10)};
}

}  // namespace

void append_date(std::string& out, int64_t days) {
  // <chrono> has years of 16 bits, but the calendar repeats every 400 years.
  constexpr int64_t kDaysPerCycle = 146'097;
  const auto [cycles, day] = divide_down(days, kDaysPerCycle);
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{day}}};
  append_padded(out, static_cast<int>(date.year()) + 400 * cycles, 4);
  append_part(out, '-', static_cast<unsigned>(date.month()));
  append_part(out, '-', static_cast<unsigned>(date.day()));
}

void append_time(std::string& out, int64_t count, int digits) {
  const auto [seconds, fraction] = divide_down(count, units_per_second(digits));
  const auto [hours, within_hour] = divide_down(seconds, 3600);
  append_padded(out, hours, 2);
  append_part(out, ':', within_hour / 60);
  append_part(out, ':', within_hour % 60);
  if (digits > 0) append_padded(out += '.', fraction, digits);
}

void append_timestamp(std::string& out, int64_t count, int digits) {
  const auto [days, time] = divide_down(count, kSecondsPerDay * units_per_second(digits));
  append_date(out, days);
  append_time(out += 'T', time, digits);
}

}  // namespace parquetry::cli
