// All value decoders, and the kernels that run them over tiles.
// A decoder has kId, kName, Shared and decode(tile, map, shared).
#pragma once

#include "decode/levels/count_levels.hpp"
#include "decode/values/alp.hpp"
#include "decode/values/booleans.hpp"
#include "decode/values/delta_integers.hpp"
#include "decode/values/delta_prefixes.hpp"
#include "decode/values/fixed_strings.hpp"
#include "decode/values/plain.hpp"
#include "decode/values/plain_strings.hpp"
#include "decode/values/split.hpp"

namespace parquetry {

/// For Arrow's null type, and for the dictionaries of such a leaf.
struct NullDecoder {
  static constexpr Decoder kId = Decoder::kNone;
  static constexpr const char* kName = "values: none";
  struct Shared {};

  static PQ_INLINE void decode(const OutputTile& /*tile*/, const NzMap& /*map*/,
                               Shared& /*shared*/) {}
};

#define PQ_FIXED_DECODERS(X) \
  X(PlainDecoder)            \
  X(SplitDecoder)            \
  X(AlpDecoder<float>)       \
  X(AlpDecoder<double>)      \
  X(BooleanDecoder)          \
  X(DictionaryDecoder)       \
  X(DictionaryIndexDecoder)  \
  X(DeltaIntegerDecoder)     \
  X(NullDecoder)

#define PQ_STRING_DECODERS(X)         \
  X(StringDecoder<PlainStrings>)      \
  X(StringDecoder<FixedStrings>)      \
  X(StringDecoder<DictionaryStrings>) \
  X(StringDecoder<DeltaLengths>)      \
  X(StringDecoder<DeltaPrefixes>)

/// As many warps as fit a block's shared memory.
template <class Shared>
inline constexpr uint32_t kThreadsFor = sizeof(Shared) <= (12 << 10) ? 128 : 64;

PQ_INLINE NzMap map_selected(const CountedTile& tile, MapBuffer& words) {
  if (tile.page.is_flat() && !tile.batch.partial) {
    const Plane& plane = *kept_planes(tile, tile.counts.planes);
    const LaneWords valid =
        tile.page.definition_planes == 0
            ? first_bits(tile.num_values())
            : lanes::per_lane([&](uint32_t lane) { return load(plane + lane); });
    return map_slots(tile, valid, tile.num_values(), words);
  }
  const TileLevels levels = TileLevels::kept(tile);
  return map_tile(tile, levels, levels.selected(tile), words);
}

/// The map has the leaf's validity already. The target starts with all bits set.
PQ_INLINE void write_validity(const OutputTile& tile, const NzMap& map) {
  if (map.taken == map.slots || !tile.leaf.writes_last_level) return;
  void* bitmap =
      tile.outputs.level_targets[tile.leaf.first_level + tile.leaf.max_definition].buffer;
  if (bitmap == nullptr) return;
  const LaneWords slots = first_bits(map.slots);
  if constexpr (!kGpuForms) {
    return write_tile_bits<true>(static_cast<uint32_t*>(bitmap), map.first_slot, map.slots,
                                 slots & ~map.valid());
  }
  lanes::each([&](uint32_t lane) {
    clear_bits(in_device_memory(static_cast<uint32_t*>(bitmap)), map.first_slot + lane * 32,
               slots[lane] == ~0U, slots[lane] & ~map.word(lane).valid);
  });
}

template <class DecoderShared>
struct SharedWithMap {
  MapBuffer map;
  DecoderShared decoder;
};

/// For each work item from `first` on.
template <class Decoder>
struct DecodeTiles {
  static constexpr const char* kName = Decoder::kName;
  using Shared = SharedWithMap<typename Decoder::Shared>;
  static constexpr uint32_t kThreads = kThreadsFor<Shared>;
  static constexpr uint32_t kResidentThreads =
      Decoder::kId == parquetry::Decoder::kDictionary ? 1280 : 1024;
  /// Only a tile of bits is short enough to gain.
  static constexpr uint32_t kMostTurns = Decoder::kId == parquetry::Decoder::kBooleans ? 8 : 1;
  OutputBatch batch;
  uint32_t first;

  PQ_INLINE void operator()(uint32_t item, Shared& shared) const {
    const OutputTile tile(batch, first + item);
    const NzMap map = map_selected(tile, shared.map);
    write_validity(tile, map);
    if (map.slots != 0) Decoder::decode(tile, map, shared.decoder);
  }
};

/// For each work item of a string decoder from `first` on.
template <class Decoder>
struct MeasureStrings {
  static constexpr const char* kName = "values: measure strings";
  using Shared = SharedWithMap<typename Decoder::MeasureShared>;
  static constexpr uint32_t kThreads = kThreadsFor<Shared>;
  static constexpr uint32_t kResidentThreads = 1024;
  CountedBatch batch;
  uint32_t first;
  StringSizes sizes;

  PQ_INLINE void operator()(uint32_t item, Shared& shared) const {
    const CountedTile tile(batch, first + item);
    if (batch.partial && !has_levels(tile)) return;
    const NzMap map =
        batch.partial ? map_selected(tile, shared.map) : map_stored_values(tile, shared.map);
    Decoder::measure(tile, map, shared.decoder, sizes);
  }
};

/// For each extra span of characters from `first` on.
template <class Decoder>
struct WriteSpans {
  static constexpr const char* kName = "values: long strings";
  using Shared = SharedWithMap<typename Decoder::Shared>;
  static constexpr uint32_t kThreads = kThreadsFor<Shared>;
  static constexpr uint32_t kResidentThreads = 1024;
  OutputBatch batch;
  uint64_t first;

  PQ_INLINE void operator()(uint32_t item, Shared& shared) const {
    const Span span = extra_span(batch, first + item);
    const OutputTile tile(batch, span.work_item);
    const NzMap map = map_selected(tile, shared.map);
    Decoder::decode(tile, map, shared.decoder, span.index);
  }
};

}  // namespace parquetry
