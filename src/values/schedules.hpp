// The loops that drive a decoder over tiles. Only these differ between the two schedules.
#pragma once

#include "levels/count_levels.hpp"
#include "levels/write_levels.hpp"
#include "values/place.hpp"
#include "values/shares.hpp"

namespace parquetry {

/// As many groups as fit a block's fast memory.
template <class Shared>
inline constexpr uint32_t kThreadsFor = sizeof(Shared) <= (12 << 10) ? 128 : 64;

PQ_INLINE void count_page(const Tile& tile) {
  uint64_t* counters = tile.wave.page_counters;
  if (counters == nullptr || tile.index != 0 || tile.in_dictionary()) return;
  const uint32_t route = static_cast<uint32_t>(tile.page.route);
  lanes::once([&] { atomic_add(counters + route * kFamilies + tile.page.family, 1); });
}

/// The map of a tile on either route.
PQ_INLINE NzMap map_on_route(const Tile& tile, PlaneBuffer& planes, MapBuffer& words) {
  const TileLevels levels = TileLevels::on_route(tile, planes);
  return map_tile(tile, levels, levels.selected(), words);
}

/// The pre-pass schedule: for each work item from `first` on, whose levels are done.
template <class Decoder>
struct DecodeTiles {
  static constexpr const char* kName = Decoder::kName;
  struct Shared {
    MapBuffer map;
    typename Decoder::Shared decoder;
  };
  static constexpr uint32_t kThreads = kThreadsFor<Shared>;
  static constexpr uint32_t kResidentThreads = 1024;
  /// Only a tile of bits is short enough to gain.
  static constexpr uint32_t kMostTurns = Decoder::kId == parquetry::Decoder::kBooleans ? 8 : 1;
  Wave wave;
  uint32_t first;

  PQ_INLINE void operator()(uint32_t item, Shared& shared) const {
    const Tile tile = Tile::of_work(wave, first + item);
    const TileLevels levels = TileLevels::kept(tile);
    const NzMap map = map_tile(tile, levels, levels.selected(), shared.map);
    if (map.slots != 0) Decoder::decode(tile, map, shared.decoder);
    count_page(tile);
  }
};

/// The per-page schedule: a page's `groups` groups of lanes take its tiles in turn, levels and then
/// values, so the map never leaves fast memory. For each page and group.
template <class Decoder>
struct DecodePages {
  static constexpr const char* kName = Decoder::kName;
  struct Shared {
    MapBuffer map;
    PlaneBuffer planes;
    typename Decoder::Shared decoder;
  };
  static constexpr uint32_t kThreads = kThreadsFor<Shared>;
  static constexpr uint32_t kResidentThreads = 768;
  Wave wave;
  uint32_t groups;

  PQ_INLINE void operator()(uint32_t item, Shared& shared) const {
    const Page& page = wave.pages[item / groups];
    if (page.route != Route::kPerPage || page.decoder != Decoder::kId) return;
    PQ_NO_UNROLL
    for (uint32_t index = item % groups; index < page.tiles(); index += groups) {
      const Tile tile(wave, item / groups, index);
      const TileLevels levels = TileLevels::decode(tile, shared.planes);
      const LaneWords selected = levels.selected();
      write_levels(tile, levels, selected);
      const NzMap map = map_tile(tile, levels, selected, shared.map);
      if (map.slots != 0) Decoder::decode(tile, map, shared.decoder);
      count_page(tile);
    }
  }
};

/// A decoder's fast memory takes the place of the planes, once the map is made.
template <class DecoderShared>
struct SharedOnRoute {
  MapBuffer map;
  union {
    PlaneBuffer planes;
    DecoderShared decoder;
  };
};

/// For each work item of a string decoder from `first` on, on either route.
template <class Decoder>
struct MeasureStrings {
  static constexpr const char* kName = "values: measure strings";
  using Shared = SharedOnRoute<typename Decoder::MeasureShared>;
  static constexpr uint32_t kThreads = kThreadsFor<Shared>;
  static constexpr uint32_t kResidentThreads = 1024;
  Wave wave;
  uint32_t first;

  PQ_INLINE void operator()(uint32_t item, Shared& shared) const {
    const Tile tile = Tile::of_work(wave, first + item);
    if (wave.partial && !has_levels(tile)) return;
    const NzMap map = wave.partial ? map_on_route(tile, shared.planes, shared.map)
                                   : map_stored_values(tile, shared.map);
    Decoder::measure(tile, map, shared.decoder);
  }
};

/// For each extra share of characters from `first` on.
template <class Decoder>
struct WriteShares {
  static constexpr const char* kName = "values: long strings";
  using Shared = SharedOnRoute<typename Decoder::Shared>;
  static constexpr uint32_t kThreads = kThreadsFor<Shared>;
  static constexpr uint32_t kResidentThreads = 1024;
  Wave wave;
  uint64_t first;

  PQ_INLINE void operator()(uint32_t item, Shared& shared) const {
    const Share share = extra_share(wave, first + item);
    const Tile tile = Tile::of_work(wave, share.work_item);
    const NzMap map = map_on_route(tile, shared.planes, shared.map);
    Decoder::decode(tile, map, shared.decoder, share.index);
  }
};

}  // namespace parquetry
