#include "format/restore.hpp"

#include <algorithm>
#include <bit>

#include "base/text.hpp"
#include "format/geospatial.hpp"

namespace parquetry {
namespace {

/// The unit of Arrow's Time, Timestamp or Duration.
TimeUnit unit_of(const WrittenTable& type, TimeUnit absent) {
  const auto unit = type.number<int16_t>(0, static_cast<int16_t>(absent));
  if (unit < 0 || unit > 3) refuse_written_schema();
  return static_cast<TimeUnit>(unit);
}

/// Arrow's Int.
TypeId written_integer(const WrittenTable& type) {
  const auto bits = static_cast<uint32_t>(type.number<int32_t>(0));
  if (bits < 8 || bits > 64 || !std::has_single_bit(bits)) refuse_written_schema();
  return integer_type(bits / 8, type.number<uint8_t>(1) != 0);
}

bool restore_timestamp(Field& field, const Annotation& annotation, const WrittenTable& type) {
  if (field.type.id != TypeId::kTimestamp) return false;
  const std::string zone = type.text(1);
  if (zone.find('\0') != std::string::npos || !is_utf8(zone)) refuse_written_schema();
  if (annotation.kind == Logical::kTimestamp && annotation.utc && !zone.empty()) {
    field.type.zone = zone;
  }
  return field.type.unit == unit_of(type, TimeUnit::kSecond) && field.type.zone == zone;
}

bool restore_decimal(Field& field, const WrittenTable& type) {
  if (field.type.id != TypeId::kDecimal || type.number<int32_t>(0) != field.type.precision ||
      type.number<int32_t>(1) != field.type.scale) {
    return false;
  }
  const auto bits = type.number<int32_t>(2, 128);
  if (field.type.precision > decimal_digits(bits)) refuse_written_schema();
  field.set_type(DataType::decimal(field.type.precision, field.type.scale, bits / 8));
  return true;
}

bool restore_bytes(Field& field, TypeId id, bool large) {
  if (field.type.id != id) return false;
  field.type.large = large;
  return true;
}

bool restore_dictionary(Field& field, const Annotation& annotation, const WrittenTable& encoding) {
  if (field.layout() != Layout::kString || annotation.kind == Logical::kJson) return false;
  const WrittenTable index = encoding.table(1);
  field.index_type = index ? written_integer(index) : TypeId::kInt32;
  field.ordered = encoding.number<uint8_t>(2) != 0;
  return true;
}

}  // namespace

bool restore_leaf(Field& field, const Annotation& annotation, const WrittenField& written) {
  if (const WrittenTable encoding = written.dictionary()) {
    return restore_dictionary(field, annotation, encoding);
  }
  const WrittenKind kind = written.kind();
  const TypeId id = field.type.id;
  switch (kind) {
    case WrittenKind::kInt:
      return is_integer(id) && id == written_integer(written.type());
    case WrittenKind::kDate:
      return id == TypeId::kDate32 && written.type().number<int16_t>(0, 1) == 0;
    case WrittenKind::kTime:
      return id == TypeId::kTime &&
             field.type.unit == unit_of(written.type(), TimeUnit::kMillisecond);
    case WrittenKind::kTimestamp:
      return restore_timestamp(field, annotation, written.type());
    case WrittenKind::kDuration:
      if (id != TypeId::kInt64) return false;
      field.set_type(
          {.id = TypeId::kDuration, .unit = unit_of(written.type(), TimeUnit::kMillisecond)});
      return true;
    case WrittenKind::kDecimal:
      return restore_decimal(field, written.type());
    case WrittenKind::kUtf8:
    case WrittenKind::kUtf8View:
    case WrittenKind::kLargeUtf8:
      return restore_bytes(field, TypeId::kString, kind == WrittenKind::kLargeUtf8);
    case WrittenKind::kBinary:
    case WrittenKind::kBinaryView:
    case WrittenKind::kLargeBinary:
      return restore_bytes(field, TypeId::kBinary, kind == WrittenKind::kLargeBinary);
    case WrittenKind::kNull:
      return id == TypeId::kNull;
    case WrittenKind::kBool:
      return id == TypeId::kBool;
    case WrittenKind::kFloatingPoint:
      // Arrow numbers its precisions from 0, for 2 bytes.
      return is_float(id) &&
             written.type().number<int16_t>(0) == std::countr_zero(number_width(id)) - 1;
    case WrittenKind::kFixedSizeBinary:
      return id == TypeId::kFixedBinary &&
             written.type().number<int32_t>(0) == static_cast<int32_t>(field.leaf.width);
    default:
      return false;
  }
}

bool restore_nesting(Field& field, uint32_t children, const WrittenField& written) {
  if (written.children() != children || written.dictionary()) return false;
  const WrittenKind kind = written.kind();
  if (field.layout() == Layout::kStruct) return kind == WrittenKind::kStruct;
  if (field.type.id == TypeId::kMap) {
    field.ordered = kind == WrittenKind::kMap && written.type().number<uint8_t>(0) != 0;
    return kind == WrittenKind::kMap;
  }
  if (kind == WrittenKind::kFixedSizeList) {
    const auto size = written.type().number<int32_t>(0);
    if (size < 0) refuse_written_schema();
    field.type = {.id = TypeId::kFixedList, .list_size = static_cast<uint32_t>(size)};
    return true;
  }
  field.type.large = kind == WrittenKind::kLargeList || kind == WrittenKind::kLargeListView;
  return field.type.large || kind == WrittenKind::kList || kind == WrittenKind::kListView;
}

void restore_metadata(Field& field, const WrittenField& written, bool same_type) {
  KeyValues metadata = written.metadata();
  if (metadata.empty()) return;
  const auto names = [](const KeyValues& pairs, std::string_view key) {
    return std::ranges::find(pairs, key, &KeyValues::value_type::first) != pairs.end();
  };
  // A written CRS may be a key of the footer, which the Parquet type's has been resolved from.
  if (!same_type || field.value_of(kExtensionName) == kWkbExtension)
    std::erase_if(metadata, is_extension);
  if (names(metadata, kExtensionName)) std::erase_if(field.metadata, is_extension);
  // What the Parquet schema says, such as a field's id, wins.
  std::erase_if(metadata, [&](const auto& pair) { return names(field.metadata, pair.first); });
  std::ranges::move(metadata, std::back_inserter(field.metadata));
}

}  // namespace parquetry
