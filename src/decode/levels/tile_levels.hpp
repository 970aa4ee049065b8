// A tile's levels, and the sets of values that follow from them.
#pragma once

#include "decode/levels/planes.hpp"
#include "decode/tile.hpp"

namespace parquetry {

/// Shared memory for a tile's planes: those of its repetition levels, then its definition levels.
struct PlaneBuffer {
  Plane planes[2 * kMostPlanes];
};

/// Which of the 32 rows from `first` on are selected.
PQ_INLINE uint32_t selected_rows(const RowSelection& selection, int64_t first) {
  const auto rows_below = [&](int64_t row) {
    return low_bits(static_cast<uint32_t>(max_of<int64_t>(0, min_of<int64_t>(row - first, 32))));
  };
  const uint32_t in_range = rows_below(selection.end) & ~rows_below(selection.begin);
  if (selection.mask == nullptr || in_range == 0) return in_range;
  return in_range & load_bits(selection.mask + first / 32, static_cast<uint32_t>(first % 32));
}

/// A tile's place among all planes that CountLevels keeps.
PQ_INLINE Plane* kept_planes(const Tile& tile, uint32_t* planes) {
  const uint64_t first = tile.page.first_plane + uint64_t{tile.index} * tile.page.planes();
  return reinterpret_cast<Plane*>(planes) + first;
}

class TileLevels {
 public:
  /// Expands the tile's level streams, which must have been found long enough.
  static PQ_INLINE TileLevels decode(const Tile& tile, PlaneBuffer& buffer) {
    const Page& page = tile.page;
    // One copy of the code serves both streams.
    PQ_NO_UNROLL
    for (uint32_t role = 1; role <= 2; ++role) {
      const bool definition = static_cast<StreamRole>(role) == StreamRole::kDefinition;
      if ((definition ? page.definition_planes : page.repetition_planes) == 0) continue;
      expand_planes(tile.stream(static_cast<StreamRole>(role)), tile.start(), tile.num_values(),
                    definition ? page.max_definition : tile.leaf.max_repetition,
                    buffer.planes + (definition ? page.repetition_planes : 0));
    }
    return {tile, buffer.planes};
  }

  /// The planes that CountLevels kept.
  static PQ_INLINE TileLevels kept(const CountedTile& tile) {
    return {tile, kept_planes(tile, tile.counts.planes)};
  }

  PQ_INLINE void keep(uint32_t* planes) const {
    Plane* kept = kept_planes(tile_, planes);
    lanes::each([&](uint32_t lane) {
      PQ_NO_UNROLL
      for (uint32_t b = 0; b < tile_.page.planes(); ++b) kept[b][lane] = planes_[b][lane];
    });
  }

  [[nodiscard]] PQ_INLINE const LaneWords& present() const { return present_; }

  /// The values whose definition level is `level` or more.
  [[nodiscard]] PQ_INLINE LaneWords defined(uint32_t level) const {
    if (definition_.width() == 0)
      return level <= tile_.page.max_definition ? present_ : LaneWords{};
    return present_ & definition_.at_least(level);
  }

  /// The values whose repetition level is `level` or more, which is 1 or more.
  [[nodiscard]] PQ_INLINE LaneWords repeating(uint32_t level) const {
    return repetition_.at_least(level);
  }

  /// The values that count towards `level`.
  [[nodiscard]] PQ_INLINE LaneWords counted(uint32_t level) const {
    if (repetition_.width() == 0) return defined(level);
    return defined(level) & ~repeating(tile_.level(level).repetition + 1U);
  }

  /// The values of selected rows.
  [[nodiscard]] PQ_INLINE LaneWords selected(const CountedTile& tile) const {
    const TiledBatch& batch = tile_.batch;
    if (!batch.partial || tile_.in_dictionary()) return present_;
    if (repetition_.width() != 0) return selected_in_lists(tile.counts.all_levels);
    const int64_t first_row = tile_.page.first_row + tile_.start();
    if constexpr (!kGpuForms) {
      const RowSelection& rows = batch.selection;
      // Most tiles lie within the range, where only the mask counts.
      if (rows.mask != nullptr && first_row >= rows.begin && first_row + kTileValues <= rows.end) {
        const uint32_t* words = rows.mask + first_row / 32;
        const auto shift = static_cast<uint32_t>(first_row % 32);
        return present_ &
               lanes::per_lane([&](size_t lane) { return load_bits(words + lane, shift); });
      }
    }
    return lanes::per_lane([&](uint32_t lane) {
      return present_[lane] & selected_rows(batch.selection, first_row + lane * int64_t{32});
    });
  }

 private:
  PQ_INLINE TileLevels(const Tile& tile, const Plane* planes)
      : tile_(tile),
        planes_(planes),
        repetition_(planes, tile.page.repetition_planes),
        definition_(planes + tile.page.repetition_planes, tile.page.definition_planes),
        present_(first_bits(tile.num_values())) {}

  [[nodiscard]] PQ_INLINE LaneWords selected_in_lists(const uint64_t* level_counts) const {
    const TiledBatch& batch = tile_.batch;
    const uint64_t* rows = level_counts + tile_.count_index(0);
    const uint64_t in_chunk = load(rows) - load(rows - (tile_.id() - tile_.page.chunk_first_tile));
    const int64_t first_row = tile_.page.first_row + static_cast<int64_t>(in_chunk);
    const LaneWords starts = counted(0);
    LaneWords earlier;
    rank_words(starts, earlier);
    return lanes::per_lane([&](uint32_t lane) {
      const int64_t row = first_row + earlier[lane];
      // The values before the first start belong to the row before.
      uint32_t values = row > 0 ? 0 - (selected_rows(batch.selection, row - 1) & 1) : 0;
      uint32_t chosen = selected_rows(batch.selection, row);
      for (uint32_t rest = starts[lane]; rest != 0; rest &= rest - 1, chosen >>= 1) {
        const uint32_t from_start = ~low_bits(lowest_bit(rest));
        values = (chosen & 1) != 0 ? values | from_start : values & ~from_start;
      }
      return values & present_[lane];
    });
  }

  const Tile& tile_;
  const Plane* planes_;
  LevelPlanes<2> repetition_;
  LevelPlanes<3> definition_;
  LaneWords present_;
};

}  // namespace parquetry
