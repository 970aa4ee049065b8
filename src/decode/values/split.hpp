// BYTE_STREAM_SPLIT: byte i of every value lies in stream i.
#pragma once

#include "decode/values/convert.hpp"

namespace parquetry {

struct SplitValues {
  static constexpr uint32_t kMostWords = 2;
  const uint8_t* bytes;
  uint32_t width;
  uint32_t stream_size;

  [[nodiscard]] PQ_INLINE uint32_t size(uint32_t /*value*/) const { return width; }

  template <class Index>
  [[nodiscard]] PQ_INLINE uint8_t byte(Index value, uint32_t index) const {
    return load(bytes + size_t{index} * stream_size + value);
  }

  template <uint32_t kCount, class Index>
  [[nodiscard]] PQ_INLINE Words<kCount> words(Index value) const {
    Words<kCount> words{};
    PQ_UNROLL
    for (uint32_t i = 0; i < kCount * 4; ++i)
      words.word[i / 4] |= uint32_t{byte(value, i)} << i % 4 * 8;
    return words;
  }
};

/// The streams' starts follow from the page's size, so a page of any other size than its `count`
/// values need would give wrong values, even for its first rows.
PQ_INLINE bool require_byte_streams(const Tile& tile, const NzMap& map, uint32_t count) {
  const uint64_t size = uint64_t{count} * tile.leaf.type.stored_width;
  return map.reach == 0 || size == tile.page.values_size ||
         tile.fail(size > tile.page.values_size ? Fault::kShortValues : Fault::kSplitSize);
}

struct SplitDecoder {
  static constexpr Decoder kId = Decoder::kSplit;
  static constexpr const char* kName = "values: byte stream split";
  struct Shared {};

  static PQ_INLINE void decode(const OutputTile& tile, const NzMap& map, Shared& /*shared*/) {
    const Page& page = tile.page;
    const uint32_t width = tile.leaf.type.stored_width;
    const uint32_t count = tile.stored_in_page();
    if (!require_byte_streams(tile, map, count)) return;
    const SplitValues source{page.values + map.first_value, width, count};
    for (uint32_t i = 0; i < min_of(width, 8U); ++i) {
      prefetch_bytes(source.bytes + size_t{i} * count, map.reach);
    }
    if constexpr (!kGpuForms) {
      if (interleave<uint32_t>(tile, map, source) || interleave<uint64_t>(tile, map, source)) {
        return rebase_slots(tile, map);
      }
    }
    place_fixed(tile, map, source);
    rebase_slots(tile, map);
  }

 private:
  /// For the host, whose compiler makes a few shuffles of this loop.
  template <class Value>
  static bool interleave(const OutputTile& tile, const NzMap& map, SplitValues source) {
    if (!is_stored_as<Value>(tile.leaf.type) || !takes_a_stretch(map)) return false;
    alignas(32) uint8_t taken[kTileValues * sizeof(Value) + kSlackAfter];
    source.bytes += map.first_taken;
    for (size_t value = 0; value < map.taken; ++value) {
      for (uint32_t i = 0; i < sizeof(Value); ++i)
        taken[value * sizeof(Value) + i] = source.byte(value, i);
    }
    for (size_t i = 0; i < sizeof(Value); ++i) {
      prefetch_on_host(source.bytes + i * source.stream_size + map.taken, map.taken);
    }
    place_stretch<Value>(tile.target().values, map, taken);
    return true;
  }
};

}  // namespace parquetry
