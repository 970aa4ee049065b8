// Filters compare keys: a column's values, recoded so that their order is that of unsigned numbers.
#pragma once

#include <cstring>

#include "base/lanes/portable.hpp"

namespace parquetry {

/// How an array's values become keys. A number's key has 64 bits, or its own width if that is more.
enum class KeyForm : uint8_t {
  /// There are only nulls.
  kNone,
  kBit,
  kSigned,
  kUnsigned,
  /// As doubles, in IEEE 754's total order: -NaN, -inf, -0, +0, +inf, +NaN.
  kFloat,
  /// A string or a binary value is its own key.
  kBytes,
};

inline constexpr uint64_t kSignBit = uint64_t{1} << 63;

PQ_INLINE uint64_t signed_key(int64_t value) { return static_cast<uint64_t>(value) ^ kSignBit; }

PQ_INLINE uint64_t double_key(uint64_t bits) { return bits >= kSignBit ? ~bits : bits | kSignBit; }

PQ_INLINE double float_of_key(uint64_t key) {
  const uint64_t bits = key >= kSignBit ? key ^ kSignBit : ~key;
  double value = 0;
  std::memcpy(&value, &bits, sizeof(value));
  return value;
}

/// The key of a float of 16, 32 or 64 bits. A NaN keeps its sign and payload.
template <class Bits>
PQ_INLINE uint64_t float_key(Bits bits) {
  if constexpr (sizeof(Bits) == sizeof(double)) {
    return double_key(bits);
  } else {
    constexpr uint32_t kSign = sizeof(Bits) * 8 - 1;
    constexpr uint32_t kFraction = sizeof(Bits) == 2 ? 10 : 23;
    constexpr uint64_t kTopExponent = (1U << (kSign - kFraction)) - 1;
    constexpr double kLeast = sizeof(Bits) == 2 ? 0x1p-24 : 0x1p-149;
    const uint32_t magnitude = bits & ((1U << kSign) - 1);
    const uint32_t exponent = magnitude >> kFraction;
    const uint64_t bias = exponent == kTopExponent ? 2047 - kTopExponent : 1023 - kTopExponent / 2;
    uint64_t wide = (uint64_t{magnitude} << (52 - kFraction)) + (bias << 52);
    if (exponent == 0) {
      const double subnormal = magnitude * kLeast;
      std::memcpy(&wide, &subnormal, sizeof(wide));
    }
    return double_key(wide | uint64_t{bits} >> kSign << 63);
  }
}

}  // namespace parquetry
