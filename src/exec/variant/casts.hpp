// A Variant's primitive in another type, if that loses nothing.
#pragma once

#include <cmath>
#include <limits>

#include "format/data_type.hpp"
#include "format/variant.hpp"

namespace parquetry::variant {

using Wide = __int128_t;
using UnsignedWide = __uint128_t;

/// `unscaled` / 10^`scale`: an integer, a decimal, or a time in seconds.
struct Exact {
  Wide unscaled = 0;
  uint32_t scale = 0;

  static PQ_INLINE Exact of(const Value& value) {
    const Bytes data = value.data;
    const uint32_t width = min_of(data.size, 8U);
    const auto low = data.number<uint64_t>(0, width);
    const uint64_t sign = uint64_t{1} << (8 * width - 1);
    if (data.size <= 8) return {static_cast<int64_t>((low ^ sign) - sign), value.scale};
    return {static_cast<Wide>(UnsignedWide{data.number<uint64_t>(8, 8)} << 64 | low), value.scale};
  }

  [[nodiscard]] PQ_INLINE UnsignedWide magnitude() const {
    return unscaled < 0 ? -static_cast<UnsignedWide>(unscaled) : unscaled;
  }

  /// Lowers the scale towards `least`, as far as the last digits are zeros.
  PQ_INLINE void drop_zeros(uint32_t least) {
    for (; scale > least; --scale) {
      // Wide division is slow.
      const auto narrow = static_cast<int64_t>(unscaled);
      const Wide tenth = narrow == unscaled ? Wide{narrow / 10} : unscaled / 10;
      if (tenth * 10 != unscaled) return;
      unscaled = tenth;
    }
  }

  PQ_INLINE bool rescale(uint32_t wanted) {
    constexpr UnsignedWide kMost = (~UnsignedWide{0} >> 1) / 10;
    drop_zeros(wanted);
    for (; scale < wanted && magnitude() <= kMost; ++scale) unscaled *= 10;
    return scale == wanted;
  }
};

template <class T>
PQ_INLINE constexpr T power(T base, uint32_t exponent) {
  T result = 1;
  for (; exponent != 0; --exponent) result *= base;
  return result;
}

/// The nearest float with so many bits, by long division. NaN unless it gives the number back when
/// it is rounded to the number's last digit.
PQ_OUTLINE double nearest_float(Exact number, uint32_t bits) {
  number.drop_zeros(0);
  UnsignedWide rest = number.magnitude();
  if (rest == 0) return 0;
  auto divisor = power<UnsignedWide>(5, number.scale);
  int exponent = 1 - static_cast<int>(number.scale);
  for (; divisor <= rest / 2; ++exponent) divisor *= 2;
  // The last digit is worth 2^shift in `rest`.
  uint32_t shift = 0;
  for (; rest < divisor; ++shift) rest *= 2;
  uint64_t quotient = 0;
  for (uint32_t bit = 0; bit < bits; ++bit, ++shift) {
    quotient = 2 * quotient + uint64_t{rest >= divisor};
    rest = 2 * (rest >= divisor ? rest - divisor : rest);
  }
  const bool up = rest > divisor || (rest == divisor && quotient % 2 != 0);
  const UnsignedWide error = up ? 2 * divisor - rest : rest;
  if (shift <= 128 && error >> (shift - 1) != 0) return std::numeric_limits<double>::quiet_NaN();
  const double size =
      std::ldexp(static_cast<double>(quotient + uint64_t{up}), exponent - static_cast<int>(shift));
  return number.unscaled < 0 ? -size : size;
}

template <class Float>
struct FloatTraits {
  /// A Float keeps all digits of any number below this.
  static constexpr int64_t kSafe = power<int64_t>(10, std::numeric_limits<Float>::digits10);
  /// Powers of ten are exact up to this one.
  static constexpr uint32_t kMaxScale = sizeof(Float) == 8 ? 22 : 10;
};

template <class Float>
PQ_INLINE bool to_float(Exact number, Float& result) {
  using Traits = FloatTraits<Float>;
  if (number.magnitude() < Traits::kSafe && number.scale <= Traits::kMaxScale) {
    result = static_cast<Float>(static_cast<int64_t>(number.unscaled));
    if (number.scale != 0) result /= power<Float>(10, number.scale);
    return true;
  }
  result = static_cast<Float>(nearest_float(number, std::numeric_limits<Float>::digits));
  return !std::isnan(result);
}

/// A whole number, or one with a few digits of which `value` is the nearest Float.
template <class Float>
PQ_OUTLINE bool to_exact(Float value, uint32_t most_scale, Exact& result) {
  if (!(std::fabs(double{value}) < 0x1p127)) return false;
  if (std::rint(double{value}) == value) {
    result = {static_cast<Wide>(double{value})};
    return true;
  }
  double factor = 10;
  for (uint32_t scale = 1; scale <= min_of(most_scale, +FloatTraits<double>::kMaxScale); ++scale) {
    const double unscaled = std::rint(value * factor);
    if (std::fabs(unscaled) >= FloatTraits<Float>::kSafe) break;
    result = {static_cast<int64_t>(unscaled), scale};
    if (static_cast<Float>(unscaled / factor) == value) return true;
    factor *= 10;
  }
  return false;
}

/// Converts to one type of Layout::kFixed.
class Cast {
 public:
  Cast() = default;
  explicit Cast(const DataType& type)
      : id_(type.id),
        is_local_(type.zone.empty()),
        width_(type.width()),
        scale_(has_unit(type.id) ? unit_digits(type.unit) : type.scale) {
    if (type.id == TypeId::kDecimal) {
      most_ = power<Wide>(10, type.precision) - 1;
      least_ = -most_;
    } else if (type.id == TypeId::kTime) {
      most_ = 86'400 * power<Wide>(10, scale_) - 1;
    } else if (width_ <= 8) {
      least_ = is_unsigned(type.id) ? 0 : -(Wide{1} << (8 * width_ - 1));
      most_ = least_ + (Wide{1} << 8 * width_) - 1;
    }
  }

  /// Writes the value to its slot, or else zeros, and tells which.
  PQ_INLINE bool write(const Value& value, uint8_t* values, uint64_t slot) const {
    UnsignedWide bits = 0;
    const bool fits = convert(value, bits);
    if (!fits) bits = 0;
    if (width_ == 8) put<uint64_t>(values, slot, bits);
    if (width_ == 4) put<uint32_t>(values, slot, bits);
    if (width_ == 2) put<uint16_t>(values, slot, bits);
    if (width_ == 1) put<uint8_t>(values, slot, bits);
    if (width_ == 16) put<UnsignedWide>(values, slot, bits);
    return fits;
  }

 private:
  template <class T>
  static PQ_INLINE void put(uint8_t* values, uint64_t slot, UnsignedWide bits) {
    reinterpret_cast<T*>(values)[slot] = static_cast<T>(bits);
  }

  template <class Float>
  static PQ_INLINE Float float_of(const Value& value) {
    const auto bits = value.data.number<uint64_t>(0, sizeof(Float));
    Float result;
    std::memcpy(&result, &bits, sizeof(Float));
    return result;
  }

  static PQ_INLINE bool is_exact(Type type) {
    return (type >= Type::kInt8 && type <= Type::kInt64) || is_decimal(type);
  }

  template <class Float>
  static PQ_INLINE bool float_bits(const Value& value, UnsignedWide& bits) {
    Float result = 0;
    if (value.type == Type::kFloat) {
      result = float_of<float>(value);
    } else if (value.type == Type::kDouble) {
      const auto wide = float_of<double>(value);
      result = static_cast<Float>(wide);
      if (result != wide && !std::isnan(wide)) return false;
    } else if (!is_exact(value.type) || !to_float(Exact::of(value), result)) {
      return false;
    }
    std::memcpy(&bits, &result, sizeof(Float));
    return true;
  }

  /// For a date or a time: the digits of a value after the point. Negative if it is another kind.
  [[nodiscard]] PQ_INLINE int time_scale(Type type) const {
    using enum Type;
    if (id_ == TypeId::kDate32) return type == kDate ? 0 : -1;
    if (id_ == TypeId::kTime) return type == kTime ? 6 : -1;
    if (type == (is_local_ ? kLocalTimestamp : kTimestamp)) return 6;
    return type == (is_local_ ? kLocalTimestampNanos : kTimestampNanos) ? 9 : -1;
  }

  PQ_INLINE bool convert(const Value& value, UnsignedWide& bits) const {
    if (id_ == TypeId::kFloat64) return float_bits<double>(value, bits);
    if (id_ == TypeId::kFloat32) return float_bits<float>(value, bits);
    if (id_ == TypeId::kFixedBinary) {
      if (value.type == Type::kUuid) bits = Exact::of(value).unscaled;
      return value.type == Type::kUuid;
    }
    Exact number;
    if (id_ >= TypeId::kDate32) {
      const int scale = time_scale(value.type);
      if (scale < 0) return false;
      number = {Exact::of(value).unscaled, static_cast<uint32_t>(scale)};
    } else if (is_exact(value.type)) {
      number = Exact::of(value);
    } else {
      // A local of its own keeps `number` in registers.
      Exact found;
      if (!(value.type == Type::kDouble && to_exact(float_of<double>(value), scale_, found)) &&
          !(value.type == Type::kFloat && to_exact(float_of<float>(value), scale_, found))) {
        return false;
      }
      number = found;
    }
    if (!number.rescale(scale_)) return false;
    bits = number.unscaled;
    return number.unscaled >= least_ && number.unscaled <= most_;
  }

  TypeId id_ = TypeId::kNull;
  bool is_local_ = false;
  uint32_t width_ = 0;
  uint32_t scale_ = 0;
  Wide least_ = 0;
  Wide most_ = 0;
};

}  // namespace parquetry::variant
