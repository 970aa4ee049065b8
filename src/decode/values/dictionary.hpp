// Dictionary indices, and the fixed-width values that they pick.
#pragma once

#include "decode/values/convert.hpp"
#include "decode/values/run_window.hpp"

namespace parquetry {

/// An index out of range reads the last entry, and check() reports it.
class DictionaryIndices {
 public:
  using Shared = RunWindow::Shared;

  PQ_INLINE bool open(const CountedTile& tile, const NzMap& map, Shared& shared) {
    if (map.taken == 0) return true;
    const PageStream& stream = tile.stream(StreamRole::kValues);
    if (!tile.require(stream, map.first_value + map.reach) || !tile.require_dictionary())
      return false;
    last_ = tile.page.dictionary_size - 1;
    window_.open(stream, map.first_value, map.reach, shared);
    return true;
  }

  template <class Index>
  [[nodiscard]] PQ_INLINE uint32_t at(Index value) const {
    const uint32_t index = window_.at(value);
    highest_ = max_of(highest_, index);
    return min_of(index, last_);
  }

  PQ_INLINE void check(const Tile& tile) const {
    if (lanes::joined_any(highest_ > last_)) tile.fail(Fault::kDictionaryIndex);
  }

 private:
  RunWindow window_;
  uint32_t last_ = 0;
  mutable uint32_t highest_ = 0;
};

/// On the host: writes entry(index) for each value of the tile's stretch, with one look for a whole
/// run. False if something is amiss, which DictionaryIndices then finds; it may be only padding.
template <class Value, class Entry>
bool look_up_stretch(const CountedTile& tile, const NzMap& map, Value* values, Entry entry) {
  const PageStream& stream = tile.stream(StreamRole::kValues);
  if (!takes_a_stretch(map) || map.first_value + map.reach > stream.available ||
      tile.page.dictionary == BatchChunk::kNoDictionary || tile.page.dictionary_size == 0) {
    return false;
  }
  const uint32_t last = tile.page.dictionary_size - 1;
  const uint32_t width = stream.bit_width;
  bool within = true;
  expand_runs(
      stream, map.first_value + map.first_taken, map.taken, values,
      [&](uint32_t index) {
        within &= index <= last;
        return entry(min_of(index, last));
      },
      [&](const uint8_t* bytes, uint32_t groups, Value* target) {
        alignas(32) uint32_t indices[kTileValues + kUnpackGroup];
        within &= unpack_groups_up_to(bytes, width, groups, indices, last);
        for (size_t at = 0; at < size_t{groups} * kUnpackGroup; at += kUnpackGroup) {
          for (size_t i = at; i < at + kUnpackGroup; ++i) target[i] = entry(indices[i]);
        }
      });
  return within;
}

/// The dictionary's entries have been decoded to the leaf's type already.
struct DictionaryDecoder {
  static constexpr Decoder kId = Decoder::kDictionary;
  static constexpr const char* kName = "values: dictionary";
  using Shared = DictionaryIndices::Shared;

  struct Entries {
    const DictionaryIndices& indices;
    const uint8_t* bytes;
    uint32_t width;

    [[nodiscard]] PQ_INLINE uint32_t size(uint32_t /*value*/) const { return width; }
    [[nodiscard]] PQ_INLINE uint8_t byte(uint32_t value, uint32_t index) const {
      return load(bytes + size_t{indices.at(value)} * width + index);
    }

    template <class Value>
    PQ_INLINE void gather(void* target, const NzMap& map) const {
      const auto* values = reinterpret_cast<const Value*>(bytes);
      place_values(target, map, [&](auto value) { return load(values + indices.at(value)); });
    }
  };

  static PQ_INLINE void decode(const OutputTile& tile, const NzMap& map, Shared& shared) {
    if constexpr (!kGpuForms) {
      if (decode_stretch<uint8_t, uint16_t, uint32_t, uint64_t, Words<4>>(tile, map)) return;
    }
    DictionaryIndices indices;
    if (!indices.open(tile, map, shared)) return;
    const uint32_t width = tile.leaf.type.width;
    const Entries entries{indices, entries_of(tile, width), width};
    void* target = tile.target().values;
    switch (width) {
      case 1:
        entries.gather<uint8_t>(target, map);
        break;
      case 2:
        entries.gather<uint16_t>(target, map);
        break;
      case 4:
        entries.gather<uint32_t>(target, map);
        break;
      case 8:
        entries.gather<uint64_t>(target, map);
        break;
      case 16:
        entries.gather<Words<4>>(target, map);
        break;
      default:
        place_bytewise(tile, map, entries, {.stored_width = width, .width = width});
    }
    indices.check(tile);
  }

 private:
  static PQ_INLINE const uint8_t* entries_of(const OutputTile& tile, uint32_t width) {
    const uint8_t* all = tile.outputs.value_targets[tile.batch.leaf_count + tile.page.leaf].values;
    return all + tile.page.dictionary_base * width;
  }

  /// With the one of these types that is as wide as the leaf's.
  template <class Value, class... Others>
  static bool decode_stretch(const OutputTile& tile, const NzMap& map) {
    if (tile.leaf.type.width != sizeof(Value)) {
      if constexpr (sizeof...(Others) != 0) return decode_stretch<Others...>(tile, map);
      return false;
    }
    const auto* entries = reinterpret_cast<const Value*>(entries_of(tile, sizeof(Value)));
    RunValues<Value> taken;
    const auto entry = [entries](size_t index) { return load(entries + index); };
    if (!look_up_stretch(tile, map, taken.data(), entry)) return false;
    place_stretch<Value>(tile.target().values, map, taken.data());
    return true;
  }
};

/// For a leaf that keeps its dictionary.
struct DictionaryIndexDecoder {
  static constexpr Decoder kId = Decoder::kDictionaryIndices;
  static constexpr const char* kName = "values: dictionary indices";
  using Shared = DictionaryIndices::Shared;

  static PQ_INLINE void decode(const OutputTile& tile, const NzMap& map, Shared& shared) {
    DictionaryIndices indices;
    if (!indices.open(tile, map, shared)) return;
    const ValueTarget& target = tile.target();
    const auto first = static_cast<uint32_t>(tile.page.dictionary_base) + kFirstCandidate;
    place_values(target.candidates, map, [&](auto value) { return first + indices.at(value); });
    indices.check(tile);
    // These slots have no strings, but the next slot may, and starts where they end.
    if (target.offsets.data == nullptr || map.slots == 0) return;
    lanes::once([&] { target.offsets.set(map.first_slot + map.slots, tile.first_byte()); });
  }
};

}  // namespace parquetry
