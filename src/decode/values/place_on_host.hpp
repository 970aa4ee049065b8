// The CPU's forms of place.hpp. Nulls come in no pattern, so where there are many, a tile's values
// are first fetched side by side and then expanded to their slots.
#pragma once

#include "decode/values/expand.hpp"

namespace parquetry {

/// Whether the tile takes some values, and the page has them side by side.
PQ_INLINE bool takes_a_stretch(const NzMap& map) { return map.taken != 0 && !map.has_gaps; }

/// Writes the tile's values, which lie side by side at `taken`, to its slots of `values`.
template <class Value>
void place_stretch(void* values, const NzMap& map, const void* taken) {
  expand_values<sizeof(Value)>(static_cast<const uint8_t*>(taken), map,
                               static_cast<uint8_t*>(values) + map.first_slot * sizeof(Value));
}

/// Calls work(by_rank), where by_rank(i) fetches the tile's taken value i.
template <class Fetch, class Work>
void with_ranks(const NzMap& map, Fetch fetch, Work work) {
  if (map.has_gaps) {
    work([fetch, picked = map.buffer.picked](size_t rank) { return fetch(size_t{picked[rank]}); });
  } else {
    work([fetch, first = size_t{map.first_taken}](size_t rank) { return fetch(first + rank); });
  }
}

template <class Fetch, class Value>
void fetch_and_expand(const NzMap& map, Fetch fetch, Value* slots) {
  alignas(32) Value taken[kTileValues + kSlackAfter];
  with_ranks(map, fetch, [&](auto by_rank) {
    for (size_t rank = 0; rank < map.taken; ++rank) taken[rank] = by_rank(rank);
  });
  expand_values<sizeof(Value)>(reinterpret_cast<const uint8_t*>(taken), map,
                               reinterpret_cast<uint8_t*>(slots));
}

/// Copies the runs of values between nulls whole, which vectorises.
template <class ByRank, class Store>
void place_in_runs(const NzMap& map, ByRank by_rank, Store store) {
  size_t slot = 0;
  size_t rank = 0;
  const auto copy_up_to = [&](size_t end) {
    const size_t count = end - slot;
    for (size_t i = 0; i < count; ++i) store(slot + i, by_rank(rank + i));
    rank += count;
    slot = end;
  };
  for (uint32_t w = 0; w < map.word_count() && map.taken != map.slots; ++w) {
    uint32_t nulls = ~map.word(w).valid & low_bits(map.slots - w * 32);
    for (; nulls != 0; nulls &= nulls - 1) {
      copy_up_to(w * 32 + lowest_bit(nulls));
      store(slot++, decltype(by_rank(0)){});
    }
  }
  copy_up_to(map.slots);
}

/// for_each_slot(), for a tile that takes some values.
template <class Fetch, class Store>
void place_on_host(const NzMap& map, Fetch fetch, Store store) {
  // Each null costs a mispredicted branch or two, and expanding about as much as this many.
  constexpr uint32_t kFewNulls = 24;
  if (map.slots - map.taken <= kFewNulls) {
    return with_ranks(map, fetch, [&](auto by_rank) { place_in_runs(map, by_rank, store); });
  }
  alignas(32) decltype(fetch(0U)) slots[kTileValues];
  fetch_and_expand(map, fetch, slots);
  for (size_t slot = 0, count = map.slots; slot < count; ++slot) store(slot, slots[slot]);
}

}  // namespace parquetry
