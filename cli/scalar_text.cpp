#include "scalar_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "parquetry/error.hpp"
#include "time_text.hpp"

namespace parquetry::cli {
namespace {

template <class T>
std::string float_text(T value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  std::string text = fmt::to_string(value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return text;
}

std::string half_text(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  float size = fraction == 0 ? INFINITY : NAN;
  if (exponent < 31) {
    const int significand = exponent == 0 ? fraction : fraction + 1024;
    size = std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - 25);
  }
  return float_text(bits >> 15 != 0 ? -size : size);
}

/// The decimal digits of an unsigned little-endian number, least first. It ends as zero.
std::string take_digits(std::span<uint32_t> words) {
  std::string digits;
  do {
    uint64_t rest = 0;
    for (size_t i = words.size(); i-- > 0;) {
      rest = rest << 32 | words[i];
      words[i] = static_cast<uint32_t>(rest / 10);
      rest %= 10;
    }
    digits += static_cast<char>('0' + rest);
  } while (std::ranges::any_of(words, [](uint32_t word) { return word != 0; }));
  return digits;
}

std::string decimal_text(const uint8_t* value, size_t width, int scale) {
  constexpr int kMostDigits = 76;
  std::vector<uint32_t> words(width / sizeof(uint32_t));
  std::memcpy(words.data(), value, width);
  const bool negative = words.back() >> 31 != 0;
  if (negative) {
    bool carry = true;
    for (uint32_t& word : words) {
      word = ~word + (carry ? 1 : 0);
      carry = carry && word == 0;
    }
  }
  std::string text = take_digits(words);
  const bool has_point = scale > 0 && scale <= kMostDigits;
  if (has_point) {
    text.resize(std::max<size_t>(text.size(), scale + 1), '0');
    text.insert(scale, 1, '.');
  }
  if (negative) text += '-';
  std::ranges::reverse(text);
  return has_point || scale == 0 ? text : fmt::format("{}e{}", text, -int64_t{scale});
}

/// "d:precision,scale" or "d:precision,scale,bits".
FixedWidthText of_decimal(std::string_view format) {
  const std::string rest(format.substr(format.find(',') + 1));
  const int scale = std::stoi(rest);
  const size_t comma = rest.find(',');
  const size_t width = comma == std::string::npos ? 16 : std::stoul(rest.substr(comma + 1)) / 8;
  return {width, true, [=](const uint8_t* value) { return decimal_text(value, width, scale); }};
}

FixedWidthText of_bytes(size_t width, bool is_uuid) {
  return {width, false, [=](const uint8_t* value) {
            std::string text = binary_text({reinterpret_cast<const char*>(value), width});
            if (is_uuid && width == 16) {
              for (const size_t at : {20, 16, 12, 8}) text.insert(at, 1, '-');
            }
            return text;
          }};
}

template <class T, class Text>
FixedWidthText of(bool numeric, const Text& text) {
  return {sizeof(T), numeric, [=](const uint8_t* value) { return text(load<T>(value)); }};
}

template <class T>
FixedWidthText of_integer() {
  return of<T>(true, [](T value) { return fmt::to_string(+value); });
}

/// "t", the kind, the unit, and for a timestamp ":" and its zone.
FixedWidthText of_time(std::string_view format) {
  const char unit = format.at(2);
  const int digits = 3 * static_cast<int>(std::string_view("smun").find(unit));
  const auto time = [=](int64_t count) { return time_text(count, digits); };
  if (format[1] == 't') return digits <= 3 ? of<int32_t>(false, time) : of<int64_t>(false, time);
  if (format[1] == 'D') {
    const std::string suffix = unit == 's' ? "s" : std::string{unit, 's'};
    return of<int64_t>(false, [=](int64_t count) { return fmt::to_string(count) + suffix; });
  }
  const char* zone = format.size() > 4 ? "Z" : "";
  return of<int64_t>(false, [=](int64_t count) { return timestamp_text(count, digits) + zone; });
}

std::string date64_text(int64_t milliseconds) {
  const std::string text = timestamp_text(milliseconds, 3);
  return text.substr(0, text.find('T'));
}

}  // namespace

FixedWidthText fixed_width_text(std::string_view format, bool is_uuid) {
  if (format == "c") return of_integer<int8_t>();
  if (format == "C") return of_integer<uint8_t>();
  if (format == "s") return of_integer<int16_t>();
  if (format == "S") return of_integer<uint16_t>();
  if (format == "i") return of_integer<int32_t>();
  if (format == "I") return of_integer<uint32_t>();
  if (format == "l") return of_integer<int64_t>();
  if (format == "L") return of_integer<uint64_t>();
  if (format == "e") return of<uint16_t>(true, &half_text);
  if (format == "f") return of<float>(true, &float_text<float>);
  if (format == "g") return of<double>(true, &float_text<double>);
  if (format == "tdD") return of<int32_t>(false, &date_text);
  if (format == "tdm") return of<int64_t>(false, &date64_text);
  const std::string_view kind = format.substr(0, 2);
  if (kind == "tt" || kind == "ts" || kind == "tD") return of_time(format);
  if (kind == "d:") return of_decimal(format);
  if (kind == "w:") return of_bytes(std::stoul(std::string(format.substr(2))), is_uuid);
  throw UnsupportedError(fmt::format("cannot print values of the Arrow format {}", format));
}

std::string binary_text(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  text.reserve(2 * bytes.size());
  for (const unsigned char byte : bytes) text += {kDigits[byte >> 4], kDigits[byte & 15]};
  return text;
}

}  // namespace parquetry::cli
