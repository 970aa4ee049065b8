// The kernels of predicates. A warp tests 32 rows, and writes their word of the result.
#pragma once

#include "filter/kernels.hpp"

namespace parquetry {

/// An array's values, by row.
struct Operand {
  const uint8_t* values = nullptr;
  /// Null for values of one width.
  Offsets offsets;
  uint32_t width = 0;
  KeyForm form = KeyForm::kNone;
  /// Not null if the values are a dictionary's entries.
  const uint8_t* indices = nullptr;
  uint32_t index_width = 0;
  uint64_t length = 0;

  /// Where the row's value lies. For a null row, it may be `length` or more.
  [[nodiscard]] PQ_INLINE uint64_t slot(uint64_t row) const {
    return indices == nullptr ? row : word(indices, index_width, row);
  }

  [[nodiscard]] PQ_INLINE BytesKey bytes(uint64_t slot) const {
    return bytes_at(values, offsets, width, slot);
  }

  /// A boolean or an integer, extended to two's complement with the most significant word first.
  template <uint32_t kWords>
  [[nodiscard]] PQ_INLINE NumberKey<kWords> integer(uint64_t slot) const {
    const uint32_t words = max_of(width / 8, 1U);
    uint64_t top = form == KeyForm::kBit ? word(values, 1, slot / 8) >> slot % 8 & 1
                                         : word(values, min_of(width, 8U), (slot + 1) * words - 1);
    const bool is_signed = form == KeyForm::kSigned;
    if (is_signed && width < 8) {
      const uint64_t sign = uint64_t{1} << (width * 8 - 1);
      top = (top ^ sign) - sign;
    }
    const uint64_t fill = is_signed && top >= kSignBit ? ~uint64_t{0} : 0;
    NumberKey<kWords> number;
    PQ_UNROLL
    for (uint32_t i = 0; i < kWords; ++i) {
      number.word[kWords - 1 - i] = i >= words       ? fill
                                    : i + 1 == words ? top
                                                     : word(values, 8, slot * words + i);
    }
    return number;
  }

  /// A float, or the nearest double to an integer of up to 64 bits.
  [[nodiscard]] PQ_INLINE double real(uint64_t slot) const {
    if (form != KeyForm::kFloat) {
      const uint64_t bits = integer<1>(slot).word[0];
      return form == KeyForm::kSigned ? static_cast<double>(static_cast<int64_t>(bits))
                                      : static_cast<double>(bits);
    }
    const uint64_t bits = word(values, width, slot);
    return float_of_key(width == 2   ? float_key(static_cast<uint16_t>(bits))
                        : width == 4 ? float_key(static_cast<uint32_t>(bits))
                                     : float_key(bits));
  }

 private:
  PQ_INLINE static uint64_t word(const uint8_t* words, uint32_t width, uint64_t index) {
    if (width == 1) return load(words + index);
    if (width == 2) return load(reinterpret_cast<const uint16_t*>(words) + index);
    if (width == 4) return load(reinterpret_cast<const uint32_t*>(words) + index);
    return load(reinterpret_cast<const uint64_t*>(words) + index);
  }
};

template <class Test>
PQ_INLINE void write_word(uint32_t* bits, uint32_t item, uint64_t rows, Test test) {
  const uint32_t word = lanes::ballot([&](uint32_t lane) {
    const uint64_t row = uint64_t{item} * lanes::kCount + lane;
    return row < rows && test(row);
  });
  lanes::once([&] { bits[item] = word; });
}

/// A `like` pattern.
struct Pattern {
  /// A symbol is a byte or one of these.
  static constexpr uint16_t kAnyCharacter = 256;
  static constexpr uint16_t kAnyText = 257;

  const uint16_t* symbols;
  uint32_t size;
  /// Else a character is a byte.
  bool is_utf8;

  /// After a mismatch only the latest kAnyText need take more, as it can make up for earlier ones.
  [[nodiscard]] PQ_INLINE bool matches(const BytesKey& text) const {
    uint32_t next = 0;
    uint32_t retry_next = 0;
    uint64_t retry_at = 0;
    for (uint64_t at = 0; at < text.size;) {
      const uint32_t symbol = next < size ? load(symbols + next) : ~0U;
      ++next;
      if (symbol == kAnyText) {
        if (next == size) return true;
        retry_next = next;
        retry_at = at = next_start(text, next, at);
      } else if (symbol == kAnyCharacter) {
        do ++at;
        while (is_utf8 && at < text.size && load(text.bytes + at) >> 6 == 2);
      } else if (symbol == load(text.bytes + at)) {
        ++at;
      } else if (retry_next == 0) {
        return false;
      } else {
        next = retry_next;
        at = retry_at = next_start(text, next, retry_at + 1);
      }
    }
    return next == size || (next + 1 == size && load(symbols + next) == kAnyText);
  }

 private:
  /// Where the symbols from `next` on may match, from `at` on. A CPU searches for their first byte.
  [[nodiscard]] PQ_INLINE uint64_t next_start(const BytesKey& text, uint32_t next,
                                              uint64_t at) const {
    if constexpr (!kGpuForms) {
      if (symbols[next] >= kAnyCharacter || at >= text.size) return at;
      const void* found = std::memchr(text.bytes + at, symbols[next], text.size - at);
      return found == nullptr ? text.size : static_cast<const uint8_t*>(found) - text.bytes;
    }
    return at;
  }
};

struct MatchPattern {
  static constexpr const char* kName = "filter by pattern";
  struct Shared {};

  Operand texts;
  Pattern pattern;
  uint32_t* bits;

  PQ_INLINE void operator()(uint32_t item, Shared& /*shared*/) const {
    write_word(bits, item, texts.length,
               [&](uint64_t row) { return pattern.matches(texts.bytes(row)); });
  }
};

/// How two values compare. A comparison is the set of those for which it is true.
enum Order : uint8_t { kBelow = 1, kSame = 2, kAbove = 4, kUnordered = 8 };

template <class T>
PQ_INLINE Order order_of(const T& a, const T& b) {
  return a < b ? kBelow : b < a ? kAbove : a == b ? kSame : kUnordered;
}

struct CompareColumns {
  static constexpr const char* kName = "filter by two columns";
  static constexpr uint32_t kMostFactors = 4;
  struct Shared {};

  /// If only one has floats, it is the right. The left has the coarser unit or scale.
  Operand left;
  Operand right;
  /// Their product brings the left to the right's unit.
  uint64_t factors[kMostFactors];
  uint32_t factor_count;
  /// Else both then fit 128 bits with a sign.
  bool is_wide;
  uint8_t orders;
  uint64_t rows;
  uint32_t* bits;

  PQ_INLINE void operator()(uint32_t item, Shared& /*shared*/) const {
    if constexpr (!kGpuForms) {
      if (compare_alike<int32_t>(item) || compare_alike<int64_t>(item)) return;
    }
    write_word(bits, item, rows, [&](uint64_t row) {
      const uint64_t a = left.slot(row);
      const uint64_t b = right.slot(row);
      return a < left.length && b < right.length && (order(a, b) & orders) != 0;
    });
  }

 private:
  /// On the host: a whole word of two plain columns of this type, in a loop that vectorises.
  template <class Integer>
  [[nodiscard]] PQ_INLINE bool compare_alike(uint32_t item) const {
    const auto is_plain = [](const Operand& side) {
      return side.form == KeyForm::kSigned && side.width == sizeof(Integer) &&
             side.indices == nullptr;
    };
    const uint64_t first = uint64_t{item} * lanes::kCount;
    if (!is_plain(left) || !is_plain(right) || factor_count != 0 || first + lanes::kCount > rows)
      return false;
    const auto* a = reinterpret_cast<const Integer*>(left.values) + first;
    const auto* b = reinterpret_cast<const Integer*>(right.values) + first;
    const uint32_t below = lanes::ballot([&](uint32_t lane) { return a[lane] < b[lane]; });
    const uint32_t above = lanes::ballot([&](uint32_t lane) { return a[lane] > b[lane]; });
    const auto if_wanted = [&](Order order, uint32_t word) {
      return (orders & order) != 0 ? word : 0;
    };
    bits[item] =
        if_wanted(kBelow, below) | if_wanted(kSame, ~(below | above)) | if_wanted(kAbove, above);
    return true;
  }

  [[nodiscard]] PQ_INLINE Order order(uint64_t a, uint64_t b) const {
    if (left.form == KeyForm::kBytes) return order_of(left.bytes(a), right.bytes(b));
    if (right.form != KeyForm::kFloat) return is_wide ? exact_order<8>(a, b) : exact_order<2>(a, b);
    const double real = right.real(b);
    const Order rounded = order_of(left.real(a), real);
    if (rounded != kSame || left.form == KeyForm::kFloat) return rounded;
    // The float is a whole number, which the integer may only have been rounded to.
    const uint64_t integer = left.integer<1>(a).word[0];
    if (left.form != KeyForm::kSigned)
      return real == 0x1p64 ? kBelow : order_of(integer, static_cast<uint64_t>(real));
    return real == 0x1p63 ? kBelow
                          : order_of(static_cast<int64_t>(integer), static_cast<int64_t>(real));
  }

  template <uint32_t kWords>
  [[nodiscard]] PQ_INLINE Order exact_order(uint64_t a, uint64_t b) const {
    NumberKey<kWords> x = left.integer<kWords>(a);
    NumberKey<kWords> y = right.integer<kWords>(b);
    PQ_UNROLL
    for (uint32_t factor = 0; factor < kMostFactors; ++factor) {
      if (factor == factor_count) break;
      __uint128_t carry = 0;
      PQ_UNROLL
      for (uint32_t i = kWords; i-- != 0; carry >>= 64) {
        carry += __uint128_t{x.word[i]} * factors[factor];
        x.word[i] = static_cast<uint64_t>(carry);
      }
    }
    x.word[0] ^= kSignBit;
    y.word[0] ^= kSignBit;
    return order_of(x, y);
  }
};

}  // namespace parquetry
