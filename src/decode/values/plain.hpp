// PLAIN values of fixed width.
#pragma once

#include "decode/values/convert.hpp"

namespace parquetry {

struct PlainValues {
  static constexpr uint32_t kMostWords = 4;
  const uint8_t* bytes;
  uint32_t width;

  [[nodiscard]] PQ_INLINE const uint8_t* at(uint32_t value) const { return bytes + value * width; }
  [[nodiscard]] PQ_INLINE uint32_t size(uint32_t /*value*/) const { return width; }
  [[nodiscard]] PQ_INLINE uint8_t byte(uint32_t value, uint32_t index) const {
    return load(at(value) + index);
  }

  template <uint32_t kCount, class Index>
  [[nodiscard]] PQ_INLINE Words<kCount> words(Index value) const {
    Words<kCount> words;
    load_words(bytes, value * kCount, words.word);
    return words;
  }
};

PQ_INLINE bool require_plain_values(const Tile& tile, const NzMap& map) {
  const uint64_t width = tile.leaf.type.stored_width;
  return map.reach == 0 || (map.first_value + map.reach) * width <= tile.page.values_size ||
         tile.fail(Fault::kShortValues);
}

struct PlainDecoder {
  static constexpr Decoder kId = Decoder::kPlain;
  static constexpr const char* kName = "values: plain";
  struct Shared {};

  static PQ_INLINE void decode(const OutputTile& tile, const NzMap& map, Shared& /*shared*/) {
    const LeafType& type = tile.leaf.type;
    const uint64_t width = type.stored_width;
    if (!require_plain_values(tile, map)) return;
    const PlainValues source{tile.page.values + map.first_value * width, type.stored_width};
    prefetch_bytes(source.bytes, map.reach * width);
    void* target = tile.target().values;
    const auto taken = [&] { return source.at(map.first_taken); };
    if (type.physical == PhysicalType::kInt96) {
      Int96Faults faults;
      place_values(target, map, [&](uint32_t value) {
        return int96_to_timestamp(source.at(value), type, faults);
      });
      faults.raise(tile);
    } else if (type.conversion == Conversion::kBigEndian && type.width == 16 && width - 1 < 16) {
      place_values(target, map, [source](uint32_t value) {
        return from_big_endian(source.at(value), source.width);
      });
    } else if (type.conversion == Conversion::kWideTimestamp) {
      bool overflow = false;
      place_values(target, map,
                   [&](uint32_t value) { return narrow_timestamp(source.at(value), overflow); });
      if (lanes::joined_any(overflow)) tile.fail(Fault::kTimestampRange);
    } else if (!place_unchanged<uint32_t>(tile, map, taken) &&
               !place_unchanged<uint64_t>(tile, map, taken)) {
      place_fixed(tile, map, source);
    }
    rebase_slots(tile, map);
  }
};

}  // namespace parquetry
