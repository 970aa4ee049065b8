#include "scalar_text.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/decimal_text.hpp"
#include "time_text.hpp"

namespace parquetry::cli {
namespace {

template <class T>
void append_integer(std::string& out, T value) {
  const fmt::format_int text(+value);
  out.append(text.data(), text.size());
}

template <class T>
void append_float(std::string& out, T value) {
  if (!std::isfinite(value)) {
    out += std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
    return;
  }
  char text[32];
  char* end = fmt::format_to(text, FMT_COMPILE("{}"), value);
  out.append(text, end - text);
  if (std::none_of(text, end, [](char c) { return c == '.' || c == 'e'; })) out += ".0";
}

void append_half(std::string& out, uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  float size = fraction == 0 ? INFINITY : NAN;
  if (exponent < 31) {
    const int significand = exponent == 0 ? fraction : fraction + 1024;
    size = std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - 25);
  }
  append_float(out, bits >> 15 != 0 ? -size : size);
}

FixedWidthText of_decimal(size_t width, int scale) {
  return {width, true, [=](std::string& out, const uint8_t* value) {
            append_decimal(out, value, width, scale);
          }};
}

FixedWidthText of_bytes(size_t width, bool is_uuid) {
  return {width, false, [=](std::string& out, const uint8_t* value) {
            const size_t start = out.size();
            append_binary(out, {reinterpret_cast<const char*>(value), width});
            if (is_uuid && width == 16) {
              for (const size_t at : {20, 16, 12, 8}) out.insert(start + at, 1, '-');
            }
          }};
}

template <class T, class Append>
FixedWidthText of(bool numeric, const Append& append) {
  return {sizeof(T), numeric,
          [=](std::string& out, const uint8_t* value) { append(out, load<T>(value)); }};
}

template <class T>
FixedWidthText of_integer() {
  return of<T>(true, &append_integer<T>);
}

FixedWidthText of_time(const DataType& type) {
  const int digits = unit_digits(type.unit);
  const auto time = [=](std::string& out, int64_t count) { append_time(out, count, digits); };
  if (type.id == TypeId::kTime)
    return digits <= 3 ? of<int32_t>(false, time) : of<int64_t>(false, time);
  if (type.id == TypeId::kDuration) {
    const char* suffix = unit_name(type.unit);
    return of<int64_t>(false, [=](std::string& out, int64_t count) {
      append_integer(out, count);
      out += suffix;
    });
  }
  return of<int64_t>(false, [=, zoned = !type.zone.empty()](std::string& out, int64_t count) {
    append_timestamp(out, count, digits);
    if (zoned) out += 'Z';
  });
}

}  // namespace

void FixedWidthText::append_json(std::string& out, const uint8_t* value) const {
  const size_t start = out.size();
  if (!numeric) out += '"';
  append(out, value);
  // JSON has no number for NaN or an infinity.
  if (numeric && out.back() <= '9') return;
  if (numeric) out.insert(start, 1, '"');
  out += '"';
}

FixedWidthText fixed_width_text(const DataType& type, bool is_uuid) {
  switch (type.id) {
    case TypeId::kInt8:
      return of_integer<int8_t>();
    case TypeId::kInt16:
      return of_integer<int16_t>();
    case TypeId::kInt32:
      return of_integer<int32_t>();
    case TypeId::kInt64:
      return of_integer<int64_t>();
    case TypeId::kUInt8:
      return of_integer<uint8_t>();
    case TypeId::kUInt16:
      return of_integer<uint16_t>();
    case TypeId::kUInt32:
      return of_integer<uint32_t>();
    case TypeId::kUInt64:
      return of_integer<uint64_t>();
    case TypeId::kFloat16:
      return of<uint16_t>(true, &append_half);
    case TypeId::kFloat32:
      return of<float>(true, &append_float<float>);
    case TypeId::kFloat64:
      return of<double>(true, &append_float<double>);
    case TypeId::kDate32:
      return of<int32_t>(false, &append_date);
    case TypeId::kDecimal:
      return of_decimal(type.width(), type.scale);
    default:
      return has_unit(type.id) ? of_time(type) : of_bytes(type.width(), is_uuid);
  }
}

void append_binary(std::string& out, std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  out.resize(out.size() + 2 * bytes.size());
  char* next = out.data() + out.size() - 2 * bytes.size();
  for (const unsigned char byte : bytes) {
    *next++ = kDigits[byte >> 4];
    *next++ = kDigits[byte & 15];
  }
}

}  // namespace parquetry::cli
