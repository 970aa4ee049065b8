// Checks a nested chunk's tallies, before any memory is sized by them.
#pragma once

#include "wave/tiling.hpp"

namespace parquetry {

/// For each chunk. A fault is put on its last page, where the tally is complete.
struct CheckChunks {
  static constexpr const char* kName = "levels: check chunks";
  Wave wave;
  Tiling tiling;

  PQ_INLINE void operator()(uint32_t chunk) const {
    const Fault fault = check(chunk);
    if (fault == Fault::kNone) return;
    uint64_t page = tiling.first_pages[chunk + 1] - 1;
    while (page > tiling.first_pages[chunk] && wave.pages[page].entries == 0) --page;
    wave.faults.raise(static_cast<uint32_t>(page), fault);
  }

  [[nodiscard]] PQ_INLINE Fault check(uint32_t chunk) const {
    const Leaf& leaf = wave.leaves[wave.chunks[chunk].leaf];
    if (leaf.max_repetition != 0 &&
        tally(wave.all_tallies, chunk, 0) != static_cast<uint64_t>(wave.chunks[chunk].rows)) {
      return Fault::kRowCount;
    }
    for (uint32_t level = 1; level <= leaf.max_definition; ++level) {
      const Level& shape = wave.levels[leaf.first_level + level];
      const uint64_t own = tally(wave.tallies, chunk, level);
      const uint64_t above = tally(wave.tallies, chunk, level - 1);
      // The leaf before this one has every level that this one shares.
      if (shape.shared && own != tally(wave.tallies, chunk - tiling.chunks_per_leaf, level)) {
        return Fault::kSiblingLevels;
      }
      if (shape.fixed_size && __uint128_t{above} * shape.list_size != own)
        return Fault::kFixedListSize;
      if (shape.never_null && own != above) return Fault::kNullKey;
    }
    // A wrong offset index may put a list's rows in the wrong places.
    const bool misplaced =
        wave.chunks[chunk].in_pieces && chunk >= tiling.chunks_per_leaf &&
        tally(wave.tallies, chunk, 0) != tally(wave.tallies, chunk - tiling.chunks_per_leaf, 0);
    return misplaced ? Fault::kRowCount : Fault::kNone;
  }

  [[nodiscard]] PQ_INLINE uint64_t tally(const uint64_t* sums, uint32_t chunk,
                                         uint64_t level) const {
    const LeafTiles leaf = tiling.leaf_tiles(wave.chunks[chunk].leaf, 0);
    const auto before = [&](uint32_t other) {
      const uint32_t tile = tiling.first_tile(tiling.first_pages[other], 0) - leaf.first_tile;
      return sums[leaf.first_tally + level * leaf.tiles + tile];
    };
    return before(chunk + 1) - before(chunk);
  }
};

}  // namespace parquetry
