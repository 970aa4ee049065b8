#include "format/type_names.hpp"

#include <string>
#include <vector>

namespace parquetry {
namespace {

std::vector<DataType> named_types() {
  std::vector<DataType> types = {{TypeId::kBool},   {TypeId::kFloat32}, {TypeId::kFloat64},
                                 {TypeId::kDate32}, {TypeId::kBinary},  {TypeId::kString}};
  for (const uint32_t width : {1, 2, 4, 8}) {
    for (const bool with_sign : {true, false}) types.push_back({integer_type(width, with_sign)});
  }
  for (const TimeUnit unit :
       {TimeUnit::kSecond, TimeUnit::kMillisecond, TimeUnit::kMicrosecond, TimeUnit::kNanosecond}) {
    types.push_back({.id = TypeId::kTime, .unit = unit});
    for (const char* zone : {"", "UTC"}) {
      types.push_back({.id = TypeId::kTimestamp, .unit = unit, .zone = zone});
    }
  }
  for (int32_t precision = 1; precision <= decimal_digits(128); ++precision) {
    for (int32_t scale = 0; scale <= precision; ++scale) {
      types.push_back(DataType::decimal(precision, scale, 16));
    }
  }
  return types;
}

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

}  // namespace

std::optional<DataType> parse_type_name(std::string_view text) {
  const std::string name = without_spaces(std::string(text));
  static const std::vector<DataType> types = named_types();
  for (const DataType& type : types) {
    if (without_spaces(type_name(type)) == name) return type;
  }
  return std::nullopt;
}

}  // namespace parquetry
