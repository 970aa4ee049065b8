// Moves a tile's values to their slots, as the nz map says.
#pragma once

#include "levels/nz_map.hpp"

namespace parquetry {

/// Each lane fetches a batch of values before it stores any, so that their loads overlap. A lane
/// with no value fetches one all the same, since a branch would keep them apart.
template <class Fetch, class Store>
PQ_INLINE void place_in_batches(const NzMap& map, Fetch fetch, Store store) {
  using Value = decltype(fetch(0U));
  constexpr uint32_t kBatch = 4;
  lanes::each([&](uint32_t lane) {
    Value values[kBatch];
    if (map.identity()) {
      PQ_NO_UNROLL
      for (uint32_t first = lane; first < map.slots; first += kBatch * lanes::kCount) {
        PQ_UNROLL
        for (uint32_t i = 0; i < kBatch; ++i) {
          values[i] = fetch(lesser(first + i * lanes::kCount, map.slots - 1));
        }
        PQ_UNROLL
        for (uint32_t i = 0; i < kBatch; ++i) {
          if (first + i * lanes::kCount < map.slots) store(first + i * lanes::kCount, values[i]);
        }
      }
      return;
    }
    const uint32_t own = 1U << lane;
    PQ_NO_UNROLL
    for (uint32_t first = 0; first < map.word_count; first += kBatch) {
      MapWord words[kBatch];
      PQ_UNROLL
      for (uint32_t i = 0; i < kBatch; ++i) {
        words[i] = map.words[first + i];
        values[i] =
            fetch((words[i].taken() & own) != 0 ? words[i].value_at(lane) : map.first_taken);
      }
      PQ_UNROLL
      for (uint32_t i = 0; i < kBatch; ++i) {
        if ((words[i].slots & own) == 0) continue;
        store(words[i].slot_at(lane), (words[i].stored & own) != 0 ? values[i] : Value{});
      }
    }
  });
}

/// Takes stretches of values whole, which vectorises.
template <class Fetch, class Store>
PQ_INLINE void place_in_stretches(const NzMap& map, Fetch fetch, Store store) {
  using Value = decltype(fetch(0U));
  const auto stretch = [&](size_t slot, size_t value, size_t count) {
    for (size_t i = 0; i < count; ++i) store(slot + i, fetch(value + i));
  };
  if (map.identity()) return stretch(0, 0, map.slots);
  for (uint32_t w = 0; w < map.word_count; ++w) {
    const MapWord word = map.words[w];
    if (word.taken() == ~0U) {
      stretch(word.slots_before, word.values_before, 32);
      continue;
    }
    for (uint32_t rest = word.taken(); rest != 0; rest &= rest - 1) {
      store(word.slot_at(lowest_bit(rest)), fetch(word.value_at(lowest_bit(rest))));
    }
    for (uint32_t rest = word.slots & ~word.stored; rest != 0; rest &= rest - 1) {
      store(word.slot_at(lowest_bit(rest)), Value{});
    }
  }
}

/// Calls store(slot, fetch(value)) for each of the tile's slots; a null slot gets a zero value.
/// fetch is asked only for values that have a slot, but may be asked more than once.
template <class Fetch, class Store>
PQ_INLINE void for_each_slot(const NzMap& map, Fetch fetch, Store store) {
  if (map.taken == 0) {
    lanes::spread(map.slots, [&](uint32_t slot) { store(slot, decltype(fetch(0U)){}); });
  } else if constexpr (kGpuForms) {
    place_in_batches(map, fetch, store);
  } else {
    place_in_stretches(map, fetch, store);
  }
}

/// Writes fetch(value) to the tile's slots of `values`.
template <class Fetch>
PQ_INLINE void place_values(void* values, const NzMap& map, Fetch fetch) {
  using Value = decltype(fetch(0U));
  Value* __restrict__ slots = static_cast<Value*>(values) + map.first_slot;
  for_each_slot(map, fetch, [slots](auto slot, const Value& value) { slots[slot] = value; });
}

/// Asks for a tile's input all at once, instead of a batch at a time.
PQ_INLINE void prefetch_bytes(const uint8_t* bytes, uint64_t size) {
  constexpr uint32_t kLine = 128;
  constexpr uint64_t kMost = 32 << 10;
  if constexpr (kOnGpu) {
    lanes::spread(divide_up(static_cast<uint32_t>(lesser(size, kMost)), kLine),
                  [&](uint32_t line) { prefetch(bytes + line * kLine); });
  }
}

}  // namespace parquetry
