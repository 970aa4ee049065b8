// Shapes stored values into Arrow's fixed-width ones.
//
// A source has size(value) and byte(value, index), which serve every type, and, for the common
// types, words<N>(value) up to N = kMostWords: the value's first N little-endian words.
#pragma once

#include "decode/values/calendar.hpp"
#include "decode/values/place.hpp"

namespace parquetry {

PQ_INLINE uint32_t sign_of(uint32_t word) {
  return static_cast<uint32_t>(static_cast<int32_t>(word) >> 31);
}

template <uint32_t kTo, uint32_t kFrom>
PQ_INLINE Words<kTo> sign_extended(const Words<kFrom>& value) {
  Words<kTo> wide;
  PQ_UNROLL
  for (uint32_t i = 0; i < kTo; ++i) {
    wide.word[i] = i < kFrom ? value.word[min_of(i, kFrom - 1)] : sign_of(value.word[kFrom - 1]);
  }
  return wide;
}

struct Int96Faults {
  bool overflow = false;
  /// Some digits were finer than the unit.
  bool cut = false;

  PQ_INLINE void raise(const Tile& tile) const {
    const Conversion conversion = tile.leaf.type.conversion;
    if (conversion == Conversion::kInt96Wrapping) return;
    if (lanes::joined_any(overflow)) tile.fail(Fault::kInt96Range);
    if (conversion == Conversion::kInt96Exact && lanes::joined_any(cut)) {
      tile.fail(Fault::kInt96Digits);
    }
  }
};

/// Nanoseconds of the day, then the Julian day.
PQ_INLINE int64_t int96_to_timestamp(const uint8_t* bytes, const LeafType& type,
                                     Int96Faults& faults) {
  constexpr int64_t kEpochDay = 2'440'588;
  constexpr int64_t kDayNanoseconds = 86'400'000'000'000;
  const int64_t unit = type.unit_nanoseconds;
  const auto nanoseconds = static_cast<int64_t>(load_u64(bytes));
  const int64_t days = static_cast<int32_t>(load_u32(bytes + 8)) - kEpochDay;
  const int64_t time = unit == 1 ? nanoseconds : nanoseconds / unit;
  const __int128_t exact = __int128_t{days} * (kDayNanoseconds / unit) + time;
  const auto timestamp = static_cast<int64_t>(exact);
  faults.overflow |= timestamp != exact;
  faults.cut |= time * unit != nanoseconds;
  return timestamp;
}

/// A little-endian count of 12 bytes.
PQ_INLINE uint64_t narrow_timestamp(const uint8_t* bytes, bool& overflow) {
  const uint64_t low = load_u64(bytes);
  overflow |= load_u32(bytes + 8) != sign_of(static_cast<uint32_t>(low >> 32));
  return low;
}

/// A big-endian number of 1 to 16 bytes.
PQ_INLINE Words<4> from_big_endian(const uint8_t* bytes, uint32_t size) {
  if constexpr (!kGpuForms) {
    const __uint128_t all = __uint128_t{__builtin_bswap64(load_u64(bytes))} << 64 |
                            __builtin_bswap64(load_u64(bytes + 8));
    return __builtin_bit_cast(Words<4>, static_cast<__int128_t>(all) >> (128 - 8 * size));
  }
  const uint32_t top = swap_bytes(load_u32(bytes));
  Words<4> value;
  PQ_UNROLL
  for (uint32_t i = 0; i < 4; ++i) {
    const uint32_t left = size - min_of(size, i * 4);
    const auto short_word = static_cast<int32_t>(top) >> min_of(31U, (4 - left) * 8);
    value.word[i] = left > 4 ? swap_bytes(load_u32(bytes + left - 4)) : short_word;
  }
  return value;
}

/// One value, a byte at a time.
template <class Source>
PQ_INLINE Fault convert_bytes(const Source& source, uint32_t value, const LeafType& type,
                              uint8_t* slot) {
  const uint32_t size = source.size(value);
  if (size == 0 || (type.stored_width != 0 && size != type.stored_width))
    return Fault::kValueLength;
  const bool big_endian = type.conversion == Conversion::kBigEndian;
  const auto byte = [&](uint32_t index) {
    return source.byte(value, big_endian ? size - 1 - index : index);
  };
  uint8_t last = 0;
  for (uint32_t i = 0; i < type.width; ++i) {
    slot[i] = last = i < size ? byte(i) : static_cast<uint8_t>(sign_of(uint32_t{last} << 24));
  }
  if (type.conversion == Conversion::kLittleEndian) return Fault::kNone;
  for (uint32_t i = type.width; i < size; ++i) {
    if (byte(i) != static_cast<uint8_t>(sign_of(uint32_t{last} << 24))) {
      return big_endian ? Fault::kDecimalRange : Fault::kTimestampRange;
    }
  }
  return Fault::kNone;
}

/// Any conversion but INT96's, from any source.
template <class Source>
PQ_INLINE void place_bytewise(const OutputTile& tile, const NzMap& map, const Source& source,
                              const LeafType& type) {
  constexpr uint32_t kWidestForOneLane = 32;
  const size_t width = type.width;
  uint8_t* slots = tile.target().values + map.first_slot * width;
  if (width <= kWidestForOneLane) {
    lanes::spread(map.slots, [&](uint32_t index) {
      visit_slot(map, index, [&](uint32_t slot, bool valid, uint32_t value) {
        uint8_t* bytes = slots + slot * width;
        for (uint32_t i = 0; !valid && i < width; ++i) bytes[i] = 0;
        const Fault fault = valid ? convert_bytes(source, value, type, bytes) : Fault::kNone;
        if (fault != Fault::kNone) tile.batch.faults.raise(tile.page_index, fault);
      });
    });
    return;
  }
  for (uint32_t index = 0; index < map.slots; ++index) {
    visit_slot(map, index, [&](uint32_t slot, bool valid, uint32_t value) {
      valid = valid && (source.size(value) == width || tile.fail(Fault::kValueLength));
      uint8_t* bytes = slots + slot * width;
      lanes::spread(type.width, [&](uint32_t i) { bytes[i] = valid ? source.byte(value, i) : 0; });
    });
  }
}

/// False if there is no word-wise way from kStored words to the leaf's width.
template <uint32_t kStored, class Source>
PQ_INLINE bool place_wordwise(const OutputTile& tile, const NzMap& map, const Source& source) {
  if constexpr (kStored > Source::kMostWords) {
    return false;
  } else {
    const auto place = [&](auto shape) {
      place_values(tile.target().values, map,
                   [&](auto value) { return shape(source.template words<kStored>(value)); });
      return true;
    };
    using Stored = Words<kStored>;
    const uint32_t width = tile.leaf.type.width;
    if (width == kStored * 4) return place([](const Stored& value) { return value; });
    if constexpr (kStored < 4) {
      if (width == 16) return place([](const Stored& value) { return sign_extended<4>(value); });
    }
    if constexpr (kStored == 1) {
      if (width == 1)
        return place([](Stored value) { return static_cast<uint8_t>(value.word[0]); });
      if (width == 2)
        return place([](Stored value) { return static_cast<uint16_t>(value.word[0]); });
    }
    return false;
  }
}

/// Whether values of this size go to their slots unchanged.
template <class Value>
bool is_stored_as(const LeafType& type) {
  return type.conversion == Conversion::kLittleEndian && type.stored_width == sizeof(Value) &&
         type.width == sizeof(Value);
}

/// The host expands the commonest values from where they lie, which is from taken() on.
template <class Value, class Taken>
PQ_INLINE bool place_unchanged(const OutputTile& tile, const NzMap& map, Taken taken) {
  if constexpr (kGpuForms) {
    return false;
  } else {
    if (!is_stored_as<Value>(tile.leaf.type) || !takes_a_stretch(map)) return false;
    place_stretch<Value>(tile.target().values, map, taken());
    return true;
  }
}

template <class Source>
PQ_INLINE void place_fixed(const OutputTile& tile, const NzMap& map, const Source& source) {
  const LeafType& type = tile.leaf.type;
  if (type.conversion == Conversion::kLittleEndian) {
    if (type.stored_width == 4 && place_wordwise<1>(tile, map, source)) return;
    if (type.stored_width == 8 && place_wordwise<2>(tile, map, source)) return;
    if (type.stored_width == 16 && place_wordwise<4>(tile, map, source)) return;
  }
  place_bytewise(tile, map, source, type);
}

}  // namespace parquetry
