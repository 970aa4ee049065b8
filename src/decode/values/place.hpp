// Moves a tile's values to their slots, as the nz map says.
#pragma once

#include "decode/values/place_on_host.hpp"

namespace parquetry {

/// Each lane fetches a batch of values before it stores any, so that their loads overlap. A lane
/// with no value fetches one all the same, since a branch would keep them apart.
template <class Fetch, class Store>
PQ_INLINE void place_in_batches(const NzMap& map, Fetch fetch, Store store) {
  using Value = decltype(fetch(0U));
  constexpr uint32_t kBatch = 4;
  lanes::each([&](uint32_t lane) {
    const uint32_t own = 1U << lane;
    const uint32_t last = map.first_taken + map.taken - 1;
    PQ_NO_UNROLL
    for (uint32_t first = 0; first < map.word_count(); first += kBatch) {
      Value values[kBatch];
      PQ_UNROLL
      for (uint32_t i = 0; i < kBatch; ++i) {
        const SlotWord word = map.word(first + i);
        const uint32_t value = map.first_taken + word.before + count_bits(word.valid & (own - 1));
        values[i] = fetch(min_of(value, last));
        if ((word.valid & own) == 0) values[i] = Value{};
      }
      const uint32_t slot = first * 32 + lane;
      if ((first + kBatch) * 32 <= map.slots) {
        PQ_UNROLL
        for (uint32_t i = 0; i < kBatch; ++i) store(size_t{slot} + i * 32, values[i]);
        continue;
      }
      const auto left = static_cast<int32_t>(map.slots - slot);
      PQ_UNROLL
      for (int32_t i = 0; i < int32_t{kBatch}; ++i) {
        if (i * 32 < left) store(size_t{slot} + i * 32, values[i]);
      }
    }
  });
}

/// Calls work(slot, valid, value) for one slot. `value` is 0 for a null slot.
template <class Work>
PQ_INLINE void visit_slot(const NzMap& map, uint32_t slot, Work work) {
  const SlotWord word = map.word(slot / 32);
  const bool valid = (word.valid >> slot % 32 & 1) != 0;
  work(slot, valid, valid ? map.value_of(word.rank(slot % 32)) : 0);
}

/// Calls store(slot, fetch(value)) for each of the tile's slots; a null slot gets a zero value.
/// fetch is asked only for values that have a slot, but may be asked more than once.
template <class Fetch, class Store>
PQ_INLINE void for_each_slot(const NzMap& map, Fetch fetch, Store store) {
  if (map.taken == 0 || (kGpuForms && map.has_gaps)) {
    lanes::spread(map.slots, [&](uint32_t index) {
      visit_slot(map, index, [&](uint32_t slot, bool valid, uint32_t value) {
        store(slot, valid ? fetch(value) : decltype(fetch(0U)){});
      });
    });
  } else if constexpr (kGpuForms) {
    place_in_batches(map, fetch, store);
  } else {
    place_on_host(map, fetch, store);
  }
}

/// Writes fetch(value) to the tile's slots of `values`.
template <class Fetch>
PQ_INLINE void place_values(void* values, const NzMap& map, Fetch fetch) {
  using Value = decltype(fetch(0U));
  // Wider values take longer to move twice than their nulls cost in branches.
  if constexpr (!kGpuForms && sizeof(Value) <= 8) {
    if (map.taken != 0 && map.taken != map.slots) {
      return fetch_and_expand(map, fetch, static_cast<Value*>(values) + map.first_slot);
    }
  }
  Value* slots = in_device_memory(static_cast<Value*>(values) + map.first_slot);
  for_each_slot(map, fetch, [slots](auto slot, const Value& value) { slots[slot] = value; });
}

}  // namespace parquetry
