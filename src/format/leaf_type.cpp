#include "format/leaf_type.hpp"

#include <fmt/format.h>

#include "format/format_names.hpp"
#include "format/geospatial.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

void set_fixed(Field& field, DataType type) {
  field.set_type(std::move(type));
  field.leaf.stored_width = field.leaf.width;
}

void set_timestamp(Field& field, TimeUnit unit, bool utc, Calendar calendar, int32_t zone_offset) {
  field.set_type({.id = TypeId::kTimestamp, .unit = unit, .zone = utc ? "UTC" : ""});
  field.leaf.unit_nanoseconds = nanoseconds_in(unit);
  field.leaf.calendar = calendar;
  field.leaf.zone_offset = calendar == Calendar::kHybrid ? zone_offset : 0;
}

void set_int96(Field& field, const TimeRules& times) {
  set_timestamp(field, times.int96_unit, false, times.int96, times.zone_offset);
  field.leaf.conversion = times.int96_conversion;
  field.leaf.stored_width = 12;
}

/// The type of a column with no annotation.
void set_storage(Field& field, const SchemaNode& column, const TimeRules& times) {
  switch (field.leaf.physical) {
    case PhysicalType::kBoolean:
      return field.set_type({TypeId::kBool});
    case PhysicalType::kInt32:
      return set_fixed(field, {TypeId::kInt32});
    case PhysicalType::kInt64:
      return set_fixed(field, {TypeId::kInt64});
    case PhysicalType::kInt96:
      return set_int96(field, times);
    case PhysicalType::kFloat:
      return set_fixed(field, {TypeId::kFloat32});
    case PhysicalType::kDouble:
      return set_fixed(field, {TypeId::kFloat64});
    case PhysicalType::kByteArray:
      return field.set_type({TypeId::kBinary});
    case PhysicalType::kFixedLenByteArray:
      if (column.type_length <= 0) {
        throw CorruptFileError(fmt::format("its values have a length of {}", column.type_length));
      }
      return set_fixed(field, {.id = TypeId::kFixedBinary,
                               .byte_width = static_cast<uint32_t>(column.type_length)});
  }
  throw UnsupportedError("its physical type is " + name_of(field.leaf.physical));
}

void set_decimal(Field& field, const Annotation& type) {
  if (type.precision < 1 || type.scale < 0 || type.scale > type.precision) {
    throw CorruptFileError(fmt::format("{} is no valid type", name_of(type)));
  }
  if (type.precision > decimal_digits(256)) {
    throw UnsupportedError(
        fmt::format("{} has more digits than Arrow's {}", name_of(type), decimal_digits(256)));
  }
  const PhysicalType physical = field.leaf.physical;
  if (physical != PhysicalType::kInt32 && physical != PhysicalType::kInt64) {
    field.leaf.conversion = Conversion::kBigEndian;
  }
  field.set_type(DataType::decimal(type.precision, type.scale,
                                   type.precision > decimal_digits(128) ? 32 : 16));
}

void annotate_timestamp(Field& field, const Annotation& type, const TimeRules& times) {
  const bool wide = field.leaf.physical == PhysicalType::kFixedLenByteArray;
  if (wide) field.leaf.conversion = Conversion::kWideTimestamp;
  const bool may_be_legacy = type.utc && type.unit != TimeUnit::kNanosecond && !wide;
  set_timestamp(field, type.unit, type.utc, may_be_legacy ? times.timestamps : Calendar::kProleptic,
                times.zone_offset);
}

void annotate(Field& field, const Annotation& type, const TimeRules& times) {
  switch (type.kind) {
    case Logical::kNull:
      return field.set_type({TypeId::kNull});
    case Logical::kJson:
      set_extension(field, "arrow.json");
      [[fallthrough]];
    case Logical::kString:
      return field.set_type({TypeId::kString});
    case Logical::kInteger:
      return field.set_type({integer_type(type.bits / 8, type.is_signed)});
    case Logical::kDecimal:
      return set_decimal(field, type);
    case Logical::kDate:
      field.leaf.calendar = times.dates;
      return field.set_type({TypeId::kDate32});
    case Logical::kTime:
      return field.set_type({.id = TypeId::kTime, .unit = type.unit});
    case Logical::kTimestamp:
      return annotate_timestamp(field, type, times);
    case Logical::kUuid:
      return set_extension(field, "arrow.uuid");
    case Logical::kGeometry:
    case Logical::kGeography:
      return set_extension(field, kWkbExtension, geoarrow_metadata(type));
    case Logical::kFloat16:
      return field.set_type({TypeId::kFloat16});
    default:
      return;
  }
}

}  // namespace

void decode_int96_exactly(Field& leaf, TimeUnit unit) {
  if (leaf.type.unit == unit) return;
  leaf.type.unit = unit;
  leaf.leaf.unit_nanoseconds = nanoseconds_in(unit);
  leaf.leaf.conversion = Conversion::kInt96Exact;
}

void set_leaf_type(Field& field, const SchemaNode& column, const TimeRules& times) {
  field.leaf.physical = column.physical.value_or(PhysicalType{});
  set_storage(field, column, times);
  annotate(field, column.annotation, times);
}

}  // namespace parquetry
