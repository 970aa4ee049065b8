// Copies stretches of many buffers, changing their values on the way, in one launch.
#pragma once

#include "base/lanes/move_bytes.hpp"
#include "base/lanes/search.hpp"
#include "column/bitmap.hpp"
#include "column/offsets.hpp"

namespace parquetry {

/// How a buffer holds numbers.
struct NumberType {
  enum Kind : uint8_t { kUnsigned, kSigned, kFloat };

  Kind kind = kUnsigned;
  uint8_t width = 0;
};

/// An array's validity, or that of a struct or a fixed-size list around it.
struct ValidSlots {
  /// Null if all are valid.
  const uint32_t* bits = nullptr;
  uint64_t slots_per_bit = 1;

  [[nodiscard]] PQ_INLINE bool has(uint64_t slot) const {
    if (bits == nullptr) return true;
    const uint64_t bit = slots_per_bit == 1 ? slot : slot / slots_per_bit;
    return (load(bits + bit / 32) >> bit % 32 & 1) != 0;
  }
};

struct Move {
  enum Kind : uint8_t {
    kBytes,
    /// Into cleared words. With no source, all bits are set.
    kBits,
    /// The bits from bit `addend` of the source on, to whole words.
    kShiftedBits,
    /// Integers of up to 64 bits, plus `addend`; 0 in slots that are not valid.
    kAdd,
    /// Integers of up to 64 bits, times 10^`digits`, and times `step` if that is not 0. A result
    /// beyond int64 is an overflow.
    kScale,
    /// Two's-complement numbers of up to 32 bytes, times 10^`digits`.
    kDecimal,
    kToFloat,
    /// Bytes: the source's first `step`, over and over.
    kRepeat,
    /// Integers from `addend` on, `step` apart.
    kSequence,
  };

  Kind kind = kBytes;
  /// Aligned, but for kBytes. Null stands for zeros, in kBytes and kAdd.
  const void* from = nullptr;
  void* to = nullptr;
  /// The place in `to`, and how many: bytes, bits or numbers.
  uint64_t first = 0;
  uint64_t count = 0;
  NumberType source;
  NumberType target;
  uint32_t digits = 0;
  uint32_t step = 0;
  uint64_t addend = 0;
  ValidSlots valid;
  /// Among the items of all moves.
  uint64_t first_item = 0;

  [[nodiscard]] PQ_INLINE uint32_t per_item() const {
    return kind <= kShiftedBits ? 16 << 10 : 1 << 10;
  }

  template <class T>
  [[nodiscard]] PQ_INLINE T at(uint64_t index) const {
    return load(static_cast<const T*>(from) + index);
  }

  template <class T>
  PQ_INLINE void put(uint64_t index, T value) const {
    static_cast<T*>(to)[first + index] = value;
  }

  [[nodiscard]] PQ_INLINE uint64_t integer(uint64_t index) const {
    if (source.width == 8) return at<uint64_t>(index);
    const uint32_t bits = source.width == 4   ? at<uint32_t>(index)
                          : source.width == 2 ? at<uint16_t>(index)
                                              : at<uint8_t>(index);
    const uint64_t sign = source.kind == NumberType::kSigned ? 1U << (8 * source.width - 1) : 0;
    return (bits ^ sign) - sign;
  }

  PQ_INLINE void put_integer(uint64_t index, uint64_t value) const {
    if (target.width == 8) return put(index, value);
    if (target.width == 4) return put(index, static_cast<uint32_t>(value));
    if (target.width == 2) return put(index, static_cast<uint16_t>(value));
    put(index, static_cast<uint8_t>(value));
  }
};

PQ_INLINE float widen_half(uint32_t half) {
  const uint32_t magnitude = half & 0x7FFF;
  const uint32_t sign = (half & 0x8000) << 16;
  if (magnitude < 0x400) {
    const float subnormal = static_cast<float>(magnitude) * 0x1p-24F;
    return sign != 0 ? -subnormal : subnormal;
  }
  const uint32_t bias = magnitude >= 0x7C00 ? 255 - 31 : 127 - 15;
  const uint32_t bits = sign | ((magnitude << 13) + (bias << 23));
  float value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// A copy by all lanes, from a source that need not have slack after it.
PQ_INLINE void copy_with_lanes(uint8_t* to, const uint8_t* from, uint32_t count) {
  if constexpr (kGpuForms) {
    // The last bytes are the slack that wide loads need.
    const uint32_t tail = min_of(count, kSlackAfter);
    const uint32_t body = count - tail;
    lanes::each([&](uint32_t lane) { move_bytes<lanes::kCount>(to, from, body, lane); });
    lanes::spread(tail, [&](uint32_t i) { to[body + i] = from[body + i]; });
  } else {
    std::memcpy(to, from, count);
  }
}

/// For each per_item() of each move.
struct RunMoves {
  static constexpr const char* kName = "arrays: join";
  struct Shared {};
  const Move* moves;
  uint32_t move_count;
  /// Lowered to the index of a move that overflows.
  uint32_t* overflow;

  PQ_INLINE void operator()(uint32_t item, Shared& /*shared*/) const {
    const uint32_t index =
        last_at_most(move_count, uint64_t{item}, [&](uint32_t i) { return moves[i].first_item; });
    const Move move = moves[index];
    const uint64_t begin = (item - move.first_item) * move.per_item();
    const auto count = static_cast<uint32_t>(min_of<uint64_t>(move.per_item(), move.count - begin));
    const auto each = [&](auto work) {
      lanes::spread(count, [&](uint32_t i) { work(begin + i); });
    };
    switch (move.kind) {
      case Move::kBytes:
        return copy_bytes(move, begin, count);
      case Move::kBits:
        return copy_bits(move, begin, count);
      case Move::kShiftedBits:
        return shift_bits(move, begin, count);
      case Move::kAdd:
        return each([&](uint64_t i) { add(move, i); });
      case Move::kScale:
        return each([&](uint64_t i) {
          if (!scale(move, i)) atomic_min(overflow, index);
        });
      case Move::kDecimal:
        return each([&](uint64_t i) { scale_decimal(move, i); });
      case Move::kToFloat:
        return each([&](uint64_t i) { to_float(move, i); });
      case Move::kRepeat:
        return repeat(move, begin, count);
      case Move::kSequence:
        return each([&](uint64_t i) { move.put_integer(i, move.addend + i * move.step); });
    }
  }

  static PQ_INLINE void copy_bytes(const Move& move, uint64_t begin, uint32_t count) {
    uint8_t* to = static_cast<uint8_t*>(move.to) + move.first + begin;
    if (move.from == nullptr) return lanes::spread(size_t{count}, [to](size_t i) { to[i] = 0; });
    copy_with_lanes(to, static_cast<const uint8_t*>(move.from) + begin, count);
  }

  static PQ_INLINE void copy_bits(const Move& move, uint64_t begin, uint32_t count) {
    lanes::spread(divide_up(count, 32U), [&](uint32_t word) {
      const uint32_t left = count - word * 32;
      const uint32_t bits = move.from != nullptr ? move.at<uint32_t>(begin / 32 + word) : ~0U;
      set_bits(static_cast<uint32_t*>(move.to), move.first + begin + uint64_t{word} * 32,
               left >= 32, bits & low_bits(left));
    });
  }

  static PQ_INLINE void shift_bits(const Move& move, uint64_t begin, uint32_t count) {
    const uint64_t first = (move.addend + begin) / 32;
    const auto shift = static_cast<uint32_t>(move.addend % 32);
    lanes::spread(divide_up(count, 32U), [&](uint32_t word) {
      const uint32_t left = count - word * 32;
      // The source's last word may be the last of its memory.
      const uint32_t high =
          shift != 0 && left > 32 - shift ? move.at<uint32_t>(first + word + 1) : 0;
      move.put(begin / 32 + word,
               funnel(move.at<uint32_t>(first + word), high, shift) & low_bits(left));
    });
  }

  static PQ_INLINE void repeat(const Move& move, uint64_t begin, uint32_t count) {
    const auto phase = static_cast<uint32_t>(begin % move.step);
    lanes::spread(
        count, [&](uint32_t i) { move.put(begin + i, move.at<uint8_t>((phase + i) % move.step)); });
  }

  static PQ_INLINE void add(const Move& move, uint64_t i) {
    const uint64_t value = (move.from != nullptr ? move.integer(i) : 0) + move.addend;
    move.put_integer(i, move.valid.has(i) ? value : 0);
  }

  static PQ_INLINE bool scale(const Move& move, uint64_t i) {
    constexpr int64_t kMost = INT64_MAX / 10;
    auto value = static_cast<int64_t>(move.integer(i)) * max_of(move.step, 1U);
    for (uint32_t digit = 0; digit < move.digits; ++digit) {
      if (value > kMost || value < -kMost) return false;
      value *= 10;
    }
    move.put_integer(i, value);
    return true;
  }

  static PQ_INLINE void scale_decimal(const Move& move, uint64_t i) {
    const uint32_t had = max_of(move.source.width / 4U, 1U);
    const auto word = [&](uint32_t w) {
      return had == 1 ? static_cast<uint32_t>(move.integer(i)) : move.at<uint32_t>(i * had + w);
    };
    const uint32_t words = move.target.width / 4;
    const uint32_t sign = word(had - 1) >> 31 != 0 ? ~0U : 0;
    uint32_t* to = static_cast<uint32_t*>(move.to) + (move.first + i) * words;
    for (uint32_t w = 0; w < words; ++w) to[w] = w < had ? word(w) : sign;
    for (uint32_t digit = 0; digit < move.digits; ++digit) {
      uint64_t carry = 0;
      for (uint32_t w = 0; w < words; ++w, carry >>= 32) {
        carry += uint64_t{to[w]} * 10;
        to[w] = static_cast<uint32_t>(carry);
      }
    }
  }

  static PQ_INLINE void to_float(const Move& move, uint64_t i) {
    const double value = move.source.kind != NumberType::kFloat
                             ? static_cast<double>(static_cast<int64_t>(move.integer(i)))
                         : move.source.width == 2 ? widen_half(move.at<uint16_t>(i))
                                                  : move.at<float>(i);
    if (move.target.width == 8) return move.put(i, value);
    move.put(i, static_cast<float>(value));
  }
};

}  // namespace parquetry
