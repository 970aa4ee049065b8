// The nz map: which of a tile's stored values goes to which slot of its leaf. It is all that a
// value decoder learns of levels and of the row selection.
#pragma once

#include "levels/tile_levels.hpp"

namespace parquetry {

/// 32 entries of a tile.
struct alignas(16) MapWord {
  /// Those with a value in the page.
  uint32_t stored;
  /// Those with a slot in the result. A slot with no value is null.
  uint32_t slots;
  uint32_t values_before;
  uint32_t slots_before;

  [[nodiscard]] PQ_INLINE uint32_t taken() const { return stored & slots; }
  [[nodiscard]] PQ_INLINE uint32_t value_at(uint32_t bit) const {
    return values_before + count_bits(stored & low_bits(bit));
  }
  [[nodiscard]] PQ_INLINE uint32_t slot_at(uint32_t bit) const {
    return slots_before + count_bits(slots & low_bits(bit));
  }
};

using MapWords = MapWord[lanes::kCount];

/// Values and slots are counted from the tile's first.
struct NzMap {
  const MapWord* words = nullptr;
  uint32_t word_count = 0;
  uint64_t first_slot = 0;
  uint32_t slots = 0;
  /// In the page.
  uint32_t first_value = 0;
  /// How many values the decoder must have: up to the last that the page gives to the result.
  uint32_t reach = 0;
  /// How many go to a slot, and the first of them.
  uint32_t taken = 0;
  uint32_t first_taken = 0;

  /// Every value within reach goes to a slot.
  [[nodiscard]] PQ_INLINE bool whole() const { return taken == reach; }
  /// Value k goes to slot k, and no slot is null.
  [[nodiscard]] PQ_INLINE bool identity() const { return whole() && taken == slots; }
};

PQ_INLINE NzMap map_entries(const Tile& tile, const LaneWords& stored, const LaneWords& slots,
                            MapWords& words) {
  LaneWords before = lanes::per_lane(
      [&](uint32_t lane) { return count_bits(stored[lane]) | count_bits(slots[lane]) << 16; });
  const uint32_t totals = lanes::exclusive_sum(before);
  lanes::sync();
  lanes::each([&](uint32_t lane) {
    words[lane] = {stored[lane], slots[lane], before[lane] & 0xffff, before[lane] >> 16};
  });
  lanes::sync();

  NzMap map{words, divide_up(tile.entries(), 32U)};
  map.first_slot = tile.before(tile.in_dictionary() ? 0 : tile.leaf.slot_level);
  map.slots = totals >> 16;
  map.first_value = tile.first_value();
  map.reach = map.taken = totals & 0xffff;
  return map;
}

PQ_INLINE NzMap map_tile(const Tile& tile, const TileLevels& levels, const LaneWords& selected,
                         MapWords& words) {
  const LaneWords stored = lanes::per_lane(
      [&](uint32_t lane) { return levels.defined(tile.page.max_definition, lane); });
  const LaneWords slots = lanes::per_lane([&](uint32_t lane) {
    if (tile.page.repetition_planes == 0) return selected[lane];
    return levels.defined(tile.leaf.slot_level, lane) & selected[lane];
  });
  NzMap map = map_entries(tile, stored, slots, words);
  if (!tile.wave.partial) return map;

  map.taken = lanes::sum([&](uint32_t lane) { return count_bits(words[lane].taken()); });
  const uint32_t taking = lanes::ballot([&](uint32_t lane) { return words[lane].taken() != 0; });
  uint32_t needed = 0;
  if (taking != 0) {
    const MapWord& first = words[lowest_bit(taking)];
    const MapWord& last = words[bit_width(taking) - 1];
    map.first_taken = first.value_at(lowest_bit(first.taken()));
    needed = last.value_at(bit_width(last.taken()));
  }
  if (!tile.page_goes_on()) map.reach = needed;
  return map;
}

/// The map that takes all stored values, side by side, for work that doesn't place them.
PQ_INLINE NzMap map_stored_values(const Tile& tile, MapWords& words) {
  const uint32_t count = tile.stored_values();
  const LaneWords all =
      lanes::per_lane([&](uint32_t lane) { return low_bits(count - lesser(count, lane * 32)); });
  return map_entries(tile, all, all, words);
}

}  // namespace parquetry
