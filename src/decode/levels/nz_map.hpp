// The nz map: which of a tile's stored values goes to which slot of its leaf. It is all that a
// value decoder learns of levels and of the row selection. Values and slots are counted from the
// tile's first.
#pragma once

#include "column/bitmap.hpp"
#include "decode/levels/tile_bits.hpp"
#include "decode/levels/tile_levels.hpp"

namespace parquetry {

/// 32 of a tile's slots.
struct alignas(8) SlotWord {
  /// Those with a value.
  uint32_t valid;
  /// The valid slots in earlier words.
  uint32_t before;

  [[nodiscard]] PQ_INLINE uint32_t rank(uint32_t bit) const {
    return before + count_bits(valid & low_bits(bit));
  }
};

/// Which of a lane's stored values are taken, where a mask of rows leaves gaps between them.
struct PickWord {
  uint32_t taken;
  uint16_t taken_before;
  uint16_t values_before;
};

struct alignas(16) MapBuffer {
  SlotWord slots[lanes::kCount];
  union {
    PickWord picks[lanes::kCount];
    /// A CPU has the room to list the taken values by rank.
    uint16_t picked[kGpuForms ? 1 : kTileValues + 8];
  };
};

struct NzMap {
  const MapBuffer& buffer;
  uint64_t first_slot = 0;
  uint32_t slots = 0;
  /// In the page.
  uint32_t first_value = 0;
  /// How many values the decoder must have: up to the last that the page gives to the result.
  uint32_t reach = 0;
  /// How many go to a slot, and the first of them.
  uint32_t taken = 0;
  uint32_t first_taken = 0;
  bool has_gaps = false;

  /// Every value within reach goes to a slot.
  [[nodiscard]] PQ_INLINE bool whole() const { return taken == reach; }
  [[nodiscard]] PQ_INLINE uint32_t word_count() const { return divide_up(slots, 32U); }
  [[nodiscard]] PQ_INLINE SlotWord word(uint32_t index) const { return buffer.slots[index]; }

  [[nodiscard]] PQ_INLINE LaneWords valid() const {
    return lanes::per_lane([&](uint32_t lane) { return word(lane).valid; });
  }

  /// The value of the valid slot with this rank.
  [[nodiscard]] PQ_INLINE uint32_t value_of(uint32_t rank) const {
    if (!has_gaps) return first_taken + rank;
    return kGpuForms ? picked(rank) : buffer.picked[rank];
  }

  [[nodiscard]] PQ_INLINE uint32_t picked(uint32_t rank) const {
    const PickWord& pick = buffer.picks[last_at_most(
        lanes::kCount, rank, [&](uint32_t i) { return buffer.picks[i].taken_before; })];
    return pick.values_before + last_at_most(32, rank - pick.taken_before, [&](uint32_t bit) {
             return count_bits(pick.taken & low_bits(bit));
           });
  }
};

/// Ranks the words of `valid`, which has a bit for each of the tile's `slots`.
PQ_INLINE NzMap map_slots(const CountedTile& tile, const LaneWords& valid, uint32_t slots,
                          MapBuffer& buffer) {
  NzMap map{buffer};
  map.first_slot = tile.before(tile.slot_level());
  map.first_value = tile.first_value();
  map.slots = slots;
  LaneWords before;
  map.reach = map.taken = rank_words(valid, before);
  lanes::sync();
  lanes::each([&](uint32_t lane) { buffer.slots[lane] = {valid[lane], before[lane]}; });
  lanes::sync();
  return map;
}

/// Keeps the bits that `slots` names, moved together, and returns their number.
PQ_INLINE uint32_t keep_slots(LaneWords& bits, const LaneWords& slots, MapBuffer& buffer) {
  if constexpr (!kGpuForms) return compress_tile(bits, slots);
  LaneWords before;
  const uint32_t count = rank_words(slots, before);
  lanes::sync();
  lanes::each([&](uint32_t lane) { buffer.slots[lane].valid = 0; });
  lanes::sync();
  lanes::each([&](uint32_t lane) {
    for_bitmap_words(
        buffer.slots, before[lane], compress_bits(bits[lane], slots[lane]),
        [](SlotWord* word, uint32_t own) { lanes::set_shared_bits(word->valid, own); });
  });
  lanes::sync();
  lanes::each([&](uint32_t lane) { bits[lane] = buffer.slots[lane].valid; });
  return count;
}

/// Finds the values that a selection takes, of those that are `stored`.
PQ_INLINE void map_picks(const CountedTile& tile, const LaneWords& stored, const LaneWords& slots,
                         MapBuffer& buffer, NzMap& map) {
  const LaneWords taken = compress_words(slots, stored);
  LaneWords before = lanes::per_lane(
      [&](uint32_t lane) { return count_bits(taken[lane]) | count_bits(stored[lane]) << 16; });
  const uint32_t stored_count = lanes::exclusive_sum(before) >> 16;
  lanes::each([&](uint32_t lane) {
    buffer.picks[lane] = {taken[lane], static_cast<uint16_t>(before[lane]),
                          static_cast<uint16_t>(before[lane] >> 16)};
  });
  lanes::sync();
  uint32_t needed = 0;
  if (map.taken != 0) {
    map.first_taken = map.picked(0);
    needed = map.picked(map.taken - 1) + 1;
    map.has_gaps = needed - map.first_taken != map.taken;
  }
  if constexpr (!kGpuForms) {
    for (uint32_t lane = 0; lane < lanes::kCount && map.has_gaps; ++lane) {
      list_bits(taken[lane], before[lane] >> 16, buffer.picked + (before[lane] & 0xffff));
    }
  }
  map.reach = tile.page_goes_on() ? stored_count : needed;
}

PQ_INLINE NzMap map_tile(const CountedTile& tile, const TileLevels& levels,
                         const LaneWords& selected, MapBuffer& buffer) {
  const LaneWords stored = levels.defined(tile.page.max_definition);
  const bool in_list = tile.page.repetition_planes != 0;
  const LaneWords slots = in_list ? levels.defined(tile.leaf.slot_level) & selected : selected;
  LaneWords valid = stored;
  const uint32_t count =
      in_list || tile.batch.partial ? keep_slots(valid, slots, buffer) : tile.num_values();
  NzMap map = map_slots(tile, valid, count, buffer);
  if (tile.batch.partial) map_picks(tile, stored, slots, buffer, map);
  return map;
}

/// The map that takes all stored values, side by side, for work that doesn't place them.
PQ_INLINE NzMap map_stored_values(const CountedTile& tile, MapBuffer& buffer) {
  const uint32_t count = tile.stored_values();
  return map_slots(tile, first_bits(count), count, buffer);
}

}  // namespace parquetry
