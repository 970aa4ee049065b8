// DELTA_BINARY_PACKED integers. INT32 is summed in 64 bits too, and its low half wraps alike.
#pragma once

#include "decode/values/convert.hpp"
#include "decode/values/delta_window.hpp"

namespace parquetry {

struct DeltaValues {
  static constexpr uint32_t kMostWords = 2;
  DeltaWindow<uint64_t> window;
  uint32_t width;

  [[nodiscard]] PQ_INLINE uint32_t size(uint32_t /*value*/) const { return width; }
  [[nodiscard]] PQ_INLINE uint8_t byte(uint32_t value, uint32_t index) const {
    return static_cast<uint8_t>(window[value] >> index * 8);
  }

  template <uint32_t kCount, class Index>
  [[nodiscard]] PQ_INLINE Words<kCount> words(Index value) const {
    const uint64_t sum = window[value];
    Words<kCount> words;
    PQ_UNROLL
    for (uint32_t i = 0; i < kCount; ++i) words.word[i] = static_cast<uint32_t>(sum >> i * 32);
    return words;
  }
};

struct DeltaIntegerDecoder {
  static constexpr Decoder kId = Decoder::kDeltaIntegers;
  static constexpr const char* kName = "values: delta integers";
  using Shared = DeltaWindow<uint64_t>::Shared;

  static PQ_INLINE void decode(const OutputTile& tile, const NzMap& map, Shared& shared) {
    DeltaValues source{{}, tile.leaf.type.stored_width};
    if (map.taken != 0 && !open_window(tile, map, DeltaRow::kValues, source.window, shared)) return;
    if (!place_unchanged<uint64_t>(tile, map, [&] { return &source.window[map.first_taken]; }))
      place_fixed(tile, map, source);
    rebase_slots(tile, map);
  }
};

}  // namespace parquetry
