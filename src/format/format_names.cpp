#include "format/format_names.hpp"

#include <fmt/format.h>

#include <initializer_list>

#include "format/geospatial.hpp"

namespace parquetry {
namespace {

template <class Enum>
std::string pick(Enum value, std::initializer_list<const char*> names) {
  const auto index = static_cast<size_t>(value);
  return index < names.size() ? names.begin()[index] : fmt::format("UNKNOWN({})", index);
}

}  // namespace

std::string name_of(PhysicalType type) {
  return pick(type, {"BOOLEAN", "INT32", "INT64", "INT96", "FLOAT", "DOUBLE", "BYTE_ARRAY",
                     "FIXED_LEN_BYTE_ARRAY"});
}

std::string name_of(Codec codec) {
  return pick(codec, {"UNCOMPRESSED", "SNAPPY", "GZIP", "LZO", "BROTLI", "LZ4", "ZSTD", "LZ4_RAW"});
}

std::string name_of(Encoding encoding) {
  return pick(encoding, {"PLAIN", "GROUP_VAR_INT", "PLAIN_DICTIONARY", "RLE", "BIT_PACKED",
                         "DELTA_BINARY_PACKED", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY",
                         "RLE_DICTIONARY", "BYTE_STREAM_SPLIT", "ALP", "FSST"});
}

std::string name_of(Edges edges) {
  return pick(edges, {"spherical", "vincenty", "thomas", "andoyer", "karney"});
}

std::string name_of(const Annotation& type) {
  if (type.kind == Logical::kUnknown) return "UNKNOWN";
  std::string name =
      pick(type.kind,
           {"", "STRING", "MAP", "LIST", "ENUM", "DECIMAL", "DATE", "TIME", "TIMESTAMP", "INTERVAL",
            "INT", "NULL", "JSON", "BSON", "UUID", "FLOAT16", "VARIANT", "GEOMETRY", "GEOGRAPHY"});
  switch (type.kind) {
    case Logical::kDecimal:
      return fmt::format("{}({}, {})", name, type.precision, type.scale);
    case Logical::kInteger:
      return fmt::format("{}({}, {})", name, type.bits, type.is_signed ? "signed" : "unsigned");
    case Logical::kTime:
    case Logical::kTimestamp:
      return fmt::format("{}({}, {})", name,
                         pick(type.unit, {"SECONDS", "MILLIS", "MICROS", "NANOS"}),
                         type.utc ? "UTC" : "local");
    case Logical::kGeometry:
      return fmt::format("{}({})", name, crs_name(type));
    case Logical::kGeography:
      return fmt::format("{}({}, {})", name, crs_name(type), name_of(type.edges));
    default:
      return name;
  }
}

}  // namespace parquetry
