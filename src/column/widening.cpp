#include "column/widening.hpp"

#include <algorithm>

#include "parquetry/error.hpp"

namespace parquetry {
namespace {

NumberType number_type(const DataType& type) {
  const NumberType::Kind kind = is_float(type.id)      ? NumberType::kFloat
                                : is_unsigned(type.id) ? NumberType::kUnsigned
                                                       : NumberType::kSigned;
  return {kind, static_cast<uint8_t>(type.width())};
}

/// The digits after the point, of a decimal or a time.
int32_t scale_of(const DataType& type) {
  return type.id == TypeId::kDecimal ? type.scale : unit_digits(type.unit);
}

std::optional<DataType> widen_number(NumberType a, NumberType b) {
  const NumberType::Kind kind = std::max(a.kind, b.kind);
  // It takes twice the bytes to add a sign to an integer, or an exponent.
  const auto needed = [&](NumberType type) { return type.width * (type.kind == kind ? 1U : 2U); };
  const uint32_t width = std::max(needed(a), needed(b));
  if (width > 8) return std::nullopt;
  if (kind == NumberType::kFloat) return DataType{width == 8 ? TypeId::kFloat64 : TypeId::kFloat32};
  return DataType{integer_type(width, kind == NumberType::kSigned)};
}

std::optional<DataType> widen_decimal(const DataType& a, const DataType& b) {
  const int32_t scale = std::max(a.scale, b.scale);
  const int64_t precision =
      std::max(int64_t{a.precision} - a.scale, int64_t{b.precision} - b.scale) + scale;
  if (precision > decimal_digits(256)) return std::nullopt;
  auto width = static_cast<int32_t>(std::max(a.byte_width, b.byte_width));
  while (precision > decimal_digits(width * 8)) width *= 2;
  return DataType::decimal(static_cast<int32_t>(precision), scale, width);
}

std::optional<DataType> widen_time(const DataType& a, const DataType& b) {
  // Instants are the same in any zone, but a local time is no instant.
  if (a.zone.empty() != b.zone.empty()) return std::nullopt;
  return DataType{
      .id = a.id, .unit = std::max(a.unit, b.unit), .zone = a.zone == b.zone ? a.zone : "UTC"};
}

}  // namespace

std::optional<DataType> widen_fixed(const DataType& a, const DataType& b) {
  if (a == b) return a;
  if (is_number(a.id) && is_number(b.id)) return widen_number(number_type(a), number_type(b));
  if (a.id != b.id) return std::nullopt;
  if (a.id == TypeId::kDecimal) return widen_decimal(a, b);
  return has_unit(a.id) ? widen_time(a, b) : std::nullopt;
}

Move widening_move(const DataType& from, const DataType& to) {
  Move move{.source = number_type(from), .target = number_type(to)};
  if (is_number(to.id)) {
    move.kind = is_float(to.id) ? Move::kToFloat : Move::kAdd;
  } else {
    move.kind = to.id == TypeId::kDecimal ? Move::kDecimal : Move::kScale;
    move.digits = scale_of(to) - scale_of(from);
    if (from.id == TypeId::kDate32) move.step = 86'400;
  }
  return move;
}

bool needs_large_offsets(const DataType& type, uint64_t items) {
  if (type.id == TypeId::kMap && items > INT32_MAX) {
    throw LimitError("a map has more entries than Arrow allows; read fewer rows at a time");
  }
  return type.large || items > INT32_MAX;
}

}  // namespace parquetry
