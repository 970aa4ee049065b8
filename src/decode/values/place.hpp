// Moves a tile's values to their slots, as the nz map says.
#pragma once

#include "decode/values/expand.hpp"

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

/// Copies the runs of values between nulls whole, which vectorises. `fetch` takes a value's rank.
template <class Fetch, class Store>
PQ_INLINE void place_in_runs(const NzMap& map, Fetch fetch, Store store) {
  using Value = decltype(fetch(0U));
  constexpr uint32_t kMostRuns = 3;
  size_t slot = 0;
  size_t value = 0;
  const auto copy_up_to = [&](size_t end) {
    const size_t count = end - slot;
    for (size_t i = 0; i < count; ++i) store(slot + i, fetch(value + i));
    value += count;
    slot = end;
  };
  const size_t last = map.taken - 1;
  for (uint32_t w = 0; w < map.word_count() && map.taken != map.slots; ++w) {
    const uint32_t count = min_of(32U, map.slots - w * 32);
    const uint32_t valid = map.word(w).valid;
    uint32_t nulls = ~valid & low_bits(count);
    if (count_bits(nulls) > kMostRuns) {
      // With this many nulls, a loop with no branch is quicker.
      copy_up_to(size_t{w} * 32);
      for (uint32_t bit = 0; bit < count; ++bit) {
        const Value choices[] = {Value{}, fetch(min_of(value, last))};
        store(slot++, choices[valid >> bit & 1]);
        value += valid >> bit & 1;
      }
      continue;
    }
    for (; nulls != 0; nulls &= nulls - 1) {
      copy_up_to(w * 32 + lowest_bit(nulls));
      store(slot++, Value{});
    }
  }
  copy_up_to(map.slots);
}

/// Calls work(slot, valid, value) for one slot. `value` is 0 for a null slot.
template <class Work>
PQ_INLINE void visit_slot(const NzMap& map, uint32_t slot, Work work) {
  const SlotWord word = map.word(slot / 32);
  const bool valid = (word.valid >> slot % 32 & 1) != 0;
  work(slot, valid, valid ? map.value_of(word.rank(slot % 32)) : 0);
}

/// On the host: calls work(by_rank), where by_rank(i) fetches the tile's taken value i.
template <class Fetch, class Work>
void with_ranks(const NzMap& map, Fetch fetch, Work work) {
  if (map.has_gaps) {
    work([&, picked = map.buffer.picked](size_t rank) { return fetch(size_t{picked[rank]}); });
  } else {
    work([&, first = size_t{map.first_taken}](size_t rank) { return fetch(first + rank); });
  }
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
    with_ranks(map, fetch, [&](auto by_rank) { place_in_runs(map, by_rank, store); });
  }
}

/// On the host: whether the tile takes some values, and they lie side by side.
PQ_INLINE bool takes_a_stretch(const NzMap& map) { return map.taken != 0 && !map.has_gaps; }

/// Writes such a stretch, which starts at `taken`, to the tile's slots of `values`.
template <class Value>
void place_stretch(void* values, const NzMap& map, const void* taken) {
  expand_values<sizeof(Value)>(static_cast<const uint8_t*>(taken), map,
                               static_cast<uint8_t*>(values) + map.first_slot * sizeof(Value));
}

/// Writes fetch(value) to the tile's slots of `values`.
template <class Fetch>
PQ_INLINE void place_values(void* values, const NzMap& map, Fetch fetch) {
  using Value = decltype(fetch(0U));
  // Wider values take longer to move twice than their nulls cost in branches.
  if constexpr (!kGpuForms && sizeof(Value) <= 8) {
    if (map.taken != 0 && map.taken != map.slots) {
      alignas(32) Value taken[kTileValues + kSlackAfter];
      with_ranks(map, fetch, [&](auto by_rank) {
        for (size_t rank = 0; rank < map.taken; ++rank) taken[rank] = by_rank(rank);
      });
      return place_stretch<Value>(values, map, taken);
    }
  }
  Value* slots = in_device_memory(static_cast<Value*>(values) + map.first_slot);
  for_each_slot(map, fetch, [slots](auto slot, const Value& value) { slots[slot] = value; });
}

}  // namespace parquetry
