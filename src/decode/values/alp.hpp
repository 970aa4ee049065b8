// ALP: floats as bit-packed integers and powers of ten, in vectors that an array of offsets finds.
// Values that don't come back exactly are stored as they are, as exceptions.
#pragma once

#include <bit>

#include "decode/values/place.hpp"

namespace parquetry {

/// The header of a page's values.
struct AlpPage {
  static constexpr uint32_t kHeaderSize = 7;
  /// The offsets start here, and count from here.
  const uint8_t* bytes = nullptr;
  uint32_t size = 0;
  uint32_t log_vector_size = 0;
  uint32_t count = 0;

  [[nodiscard]] PQ_INLINE uint32_t vectors() const { return ((count - 1) >> log_vector_size) + 1; }
  /// Where a vector starts, or where the last one must have ended.
  [[nodiscard]] PQ_INLINE uint32_t offset(uint32_t vector) const {
    return vector == vectors() ? size : load_u32(bytes + size_t{vector} * 4);
  }

  /// The levels say that there are `stored` values, and not 0.
  PQ_INLINE Fault open(const Page& page, uint32_t stored) {
    if (page.values_size < kHeaderSize) return Fault::kShortValues;
    const uint32_t modes = load_u32(page.values);
    if ((modes & 0xffff) != 0) return Fault::kAlpMode;
    bytes = page.values + kHeaderSize;
    size = page.values_size - kHeaderSize;
    log_vector_size = modes >> 16 & 0xff;
    count = load_u32(page.values + 3);
    // The count gives the last vector's size, and so the place of its exceptions.
    if (log_vector_size < 3 || log_vector_size > 15 || count != stored) return Fault::kAlpHeader;
    return vectors() * 4 <= size && offset(0) == vectors() * 4 ? Fault::kNone : Fault::kAlpHeader;
  }
};

template <class Float>
class AlpVector {
 public:
  using Bits = std::conditional_t<sizeof(Float) == 4, uint32_t, uint64_t>;

  /// False if it is malformed.
  PQ_INLINE bool open(const AlpPage& page, uint32_t vector) {
    constexpr uint32_t kHeaderSize = 5 + sizeof(Bits);
    constexpr uint32_t kMostExponent = sizeof(Float) == 4 ? 10 : 18;
    const uint32_t start = page.offset(vector);
    const uint32_t end = page.offset(vector + 1);
    if (end > page.size || uint64_t{start} + kHeaderSize > end) return false;
    const uint8_t* header = page.bytes + start;
    const uint32_t info = load_u32(header);
    const uint32_t exponent = info & 0xff;
    const uint32_t factor = info >> 8 & 0xff;
    exceptions_ = info >> 16;
    reference_ = load_value(header + 4);
    width_ = load(header + kHeaderSize - 1);
    count_ = min_of(1U << page.log_vector_size, page.count - (vector << page.log_vector_size));
    packed_ = header + kHeaderSize;
    const uint32_t size = kHeaderSize + packed_size() + exceptions_ * (2 + sizeof(Bits));
    const bool fits = vector + 1 == page.vectors() ? size <= end - start : size == end - start;
    if (!fits || exponent > kMostExponent || factor > exponent || width_ > sizeof(Bits) * 8 ||
        exceptions_ > count_) {
      return false;
    }
    // These powers are exact, so the quotient is correctly rounded, as the format demands.
    up_ = power_of_ten(factor);
    down_ = 1 / power_of_ten(exponent);
    return true;
  }

  [[nodiscard]] PQ_INLINE uint32_t count() const { return count_; }

  /// Writes `count` values, from the vector's `first` on. False if its exceptions are malformed.
  PQ_INLINE bool decode(uint32_t first, uint32_t count, Bits* values) const {
    prefetch_bytes(packed_ + first * width_ / 8, count * width_ / 8);
    prefetch_bytes(packed_ + packed_size(), exceptions_ * (2 + sizeof(Bits)));
    if (sizeof(Bits) == 4 || width_ <= 32) {
      const uint32_t mask = low_bits(width_);
      unpack(first, count, values, [&](uint32_t bit) { return load_bits(packed_, bit) & mask; });
    } else {
      const uint32_t mask = low_bits(width_ - 32);
      unpack(first, count, values, [&](uint32_t bit) {
        return uint64_t{load_bits(packed_, bit + 32) & mask} << 32 | load_bits(packed_, bit);
      });
    }
    return exceptions_ == 0 || patch(first, count, values);
  }

 private:
  static PQ_INLINE Bits load_value(const uint8_t* bytes) {
    return static_cast<Bits>(sizeof(Bits) == 4 ? load_u32(bytes) : load_u64(bytes));
  }

  static PQ_INLINE Float power_of_ten(uint32_t exponent) {
    Float power = 1;
    for (uint32_t i = 0; i < exponent; ++i) power *= 10;
    return power;
  }

  [[nodiscard]] PQ_INLINE uint32_t packed_size() const { return divide_up(count_ * width_, 8U); }

  template <class Delta>
  PQ_INLINE void unpack(uint32_t first, uint32_t count, Bits* values, Delta delta) const {
    const auto value = [&](uint32_t index) {
      const auto number = static_cast<Bits>(reference_ + delta((first + index) * width_));
      const auto whole = static_cast<Float>(static_cast<std::make_signed_t<Bits>>(number));
      return std::bit_cast<Bits>(whole * up_ * down_);
    };
    if constexpr (!kGpuForms) {
      lanes::spread(count, [&](uint32_t index) { values[index] = value(index); });
    } else {
      // A lane loads a batch before it stores any, so that the loads overlap.
      constexpr uint32_t kBatch = 8;
      lanes::each([&](uint32_t lane) {
        PQ_NO_UNROLL
        for (uint32_t index = lane; index < count; index += kBatch * 32) {
          Bits batch[kBatch];
          PQ_UNROLL
          for (uint32_t i = 0; i < kBatch; ++i) batch[i] = value(min_of(index + i * 32, count - 1));
          PQ_UNROLL
          for (uint32_t i = 0; i < kBatch; ++i) {
            if (index + i * 32 < count) values[index + i * 32] = batch[i];
          }
        }
      });
    }
  }

  PQ_INLINE bool patch(uint32_t first, uint32_t count, Bits* values) const {
    const uint8_t* positions = packed_ + packed_size();
    const uint8_t* originals = positions + size_t{exceptions_} * 2;
    bool malformed = false;
    const auto each_exception = [&](auto work) {
      lanes::sync();
      lanes::spread(exceptions_, [&](uint32_t i) {
        const uint32_t position = load_u32(positions + size_t{i} * 2) & 0xffff;
        malformed |= position >= count_;
        if (position - first < count)
          work(values[position - first], load_value(originals + i * sizeof(Bits)));
      });
    };
    each_exception([](Bits& value, Bits original) { value = original; });
    // Of two exceptions at one position, either lane's could have won.
    each_exception([&](Bits value, Bits original) { malformed |= value != original; });
    return !lanes::joined_any(malformed);
  }

  const uint8_t* packed_ = nullptr;
  Bits reference_ = 0;
  Float up_ = 1;
  Float down_ = 1;
  uint32_t count_ = 0;
  uint32_t width_ = 0;
  uint32_t exceptions_ = 0;
};

/// A tile's values are made in shared memory, where an exception finds its place with no map.
template <class Float>
struct AlpDecoder {
  using Bits = typename AlpVector<Float>::Bits;
  static constexpr Decoder kId = sizeof(Float) == 4 ? Decoder::kAlpFloats : Decoder::kAlpDoubles;
  static constexpr const char* kName = "values: alp";
  struct Shared {
    Bits values[kTileValues];
  };

  static PQ_INLINE void decode(const OutputTile& tile, const NzMap& map, Shared& shared) {
    const Fault fault = map.reach == 0 ? Fault::kNone : expand(tile, map, shared.values);
    if (fault != Fault::kNone) {
      tile.fail(fault);
      return;
    }
    lanes::sync();
    place_values(tile.target().values, map, [&](auto value) { return shared.values[value]; });
  }

 private:
  static PQ_INLINE Fault expand(const OutputTile& tile, const NzMap& map, Bits* values) {
    AlpPage page;
    const Fault fault = page.open(tile.page, tile.stored_in_page());
    if (fault != Fault::kNone) return fault;
    for (uint32_t done = 0; done < map.reach;) {
      const uint32_t next = map.first_value + done;
      AlpVector<Float> vector;
      if (!vector.open(page, next >> page.log_vector_size)) return Fault::kAlpVector;
      const uint32_t first = next & low_bits(page.log_vector_size);
      const uint32_t count = min_of(vector.count() - first, map.reach - done);
      if (!vector.decode(first, count, values + done)) return Fault::kAlpVector;
      done += count;
    }
    return Fault::kNone;
  }
};

}  // namespace parquetry
