// Cuts pages into tiles. Each page states what it needs, one sum gives it its places, and it then
// lists its tiles.
#pragma once

#include "wave/open_page.hpp"
#include "wave/work_lists.hpp"

namespace parquetry {

/// A table with a row for each of these, and a column for each page.
struct Demands {
  enum Row : uint8_t {
    kSegments = 0,     // a row for each StreamRole
    kTrailBlocks = 3,  // likewise
    kTiles = 6,        // data pages, then dictionary pages
    kTallies = 8,      // likewise
    kPlanes = 10,
    kDictionaryEntries,
    kWork,  // a row for each list
    kRows = kWork + kLists,
  };

  uint64_t* values = nullptr;
  uint32_t pages = 0;

  [[nodiscard]] PQ_INLINE uint64_t& at(uint32_t row, uint64_t page) const {
    return values[uint64_t{row} * pages + page];
  }

  PQ_INLINE void cut(PageStream& stream, const CutPolicy& policy, StreamRole role,
                     uint32_t page) const {
    const uint64_t segments = cut_stream(stream, policy);
    at(kSegments + static_cast<uint32_t>(role), page) = segments;
    at(kTrailBlocks + static_cast<uint32_t>(role), page) = segments * stream.cut.trail_blocks;
  }

  /// Once summed: the demands from the start of `first_row` up to this place.
  [[nodiscard]] PQ_INLINE uint64_t since(uint32_t first_row, uint32_t row, uint64_t page) const {
    return at(row, page) - at(first_row, 0);
  }
};

/// For each page.
struct OpenPages {
  static constexpr const char* kName = "tiles: open pages";
  static constexpr uint32_t kThreads = 32;
  Wave wave;
  const StoredPage* stored;
  const uint8_t* const* decompressed;
  Demands demands;
  uint32_t stream_roles;
  CutPolicy cut_policy;
  uint32_t prepass_mask;

  PQ_INLINE void operator()(uint32_t index) const {
    OpenedPage opened;
    Page& page = opened.page;
    if (stored[index].wanted) {
      const WaveChunk& chunk = wave.chunks[stored[index].chunk];
      const Leaf& leaf = wave.leaves[chunk.leaf];
      const Fault fault = opened.open(stored[index], index, chunk, leaf,
                                      decompressed != nullptr ? decompressed[index] : nullptr);
      if (fault != Fault::kNone) return wave.faults.raise(index, fault);
      page.chunk = stored[index].chunk;
      page.leaf = chunk.leaf;
      if (page.route != Route::kDictionary) {
        page.route = (prepass_mask >> page.family & 1) != 0 ? Route::kPrepass : Route::kPerPage;
      }
      state_demands(page, leaf, index);
    }
    wave.pages[index] = page;
    keep_stream(opened.values, StreamRole::kValues, index);
    keep_stream(opened.definition, StreamRole::kDefinition, index);
    keep_stream(opened.repetition, StreamRole::kRepetition, index);
  }

  PQ_INLINE void keep_stream(PageStream& stream, StreamRole role, uint32_t index) const {
    if (static_cast<uint32_t>(role) >= stream_roles) return;
    demands.cut(stream, cut_policy, role, index);
    wave.stream(index, role) = stream;
  }

  PQ_INLINE void state_demands(const Page& page, const Leaf& leaf, uint32_t index) const {
    const uint32_t dictionary = page.route == Route::kDictionary ? 1 : 0;
    if (dictionary != 0) {
      // Other dictionaries are read where they lie.
      if (leaf.layout != Layout::kFixed && !leaf.keeps_dictionary) return;
      demands.at(Demands::kDictionaryEntries, index) = page.entries;
    }
    const uint64_t tiles = page.tiles();
    demands.at(Demands::kTiles + dictionary, index) = tiles;
    demands.at(Demands::kTallies + dictionary, index) = tiles * (page.max_definition + 1);
    demands.at(Demands::kWork + list_of(page.route, page.decoder), index) = tiles;
    if (page.route != Route::kPrepass || page.planes() == 0) return;
    demands.at(Demands::kPlanes, index) = tiles * page.planes();
  }
};

/// For each row of the summed demands, and the end: its first value, for the host.
struct ReportDemands {
  static constexpr const char* kName = "tiles: report";
  Demands demands;
  uint64_t* report;

  PQ_INLINE void operator()(uint32_t row) const { report[row] = demands.at(row, 0); }
};

/// Where a leaf's data pages, or its dictionary pages, lie among the tiles and tallies.
struct LeafTiles {
  uint64_t first_tally;
  uint32_t first_tile;
  uint32_t tiles;
};

/// Finds places in the summed demands.
struct Tiling {
  Demands demands;
  /// By chunk; a leaf's chunks lie together.
  const uint64_t* first_pages;
  uint32_t chunks_per_leaf;

  [[nodiscard]] PQ_INLINE uint64_t first_page_of(uint32_t leaf) const {
    return first_pages[size_t{leaf} * chunks_per_leaf];
  }

  [[nodiscard]] PQ_INLINE uint32_t first_tile(uint64_t page, uint32_t dictionary) const {
    return static_cast<uint32_t>(
        demands.since(Demands::kTiles, Demands::kTiles + dictionary, page));
  }

  [[nodiscard]] PQ_INLINE LeafTiles leaf_tiles(uint32_t leaf, uint32_t dictionary) const {
    const uint64_t first_page = first_page_of(leaf);
    const uint32_t first = first_tile(first_page, dictionary);
    return {demands.since(Demands::kTallies, Demands::kTallies + dictionary, first_page), first,
            first_tile(first_page_of(leaf + 1), dictionary) - first};
  }
};

/// For each page.
struct ListTiles {
  static constexpr const char* kName = "tiles: list";
  struct Shared {};
  Wave wave;
  Tiling tiling;

  PQ_INLINE void operator()(uint32_t index, Shared& /*shared*/) const {
    Page& page = wave.pages[index];
    const Demands& demands = tiling.demands;
    const uint32_t dictionary = page.route == Route::kDictionary ? 1 : 0;
    const uint32_t first_tile = tiling.first_tile(index, dictionary);
    const uint32_t tiles = tiling.first_tile(index + 1, dictionary) - first_tile;
    if (tiles == 0) return;
    const uint32_t row = Demands::kWork + list_of(page.route, page.decoder);
    const auto first_work = static_cast<uint32_t>(demands.since(Demands::kWork, row, index));
    lanes::spread(tiles, [&](uint32_t tile) { wave.work[first_work + tile] = {index, tile}; });
    lanes::once([&] {
      const LeafTiles leaf = tiling.leaf_tiles(page.leaf, dictionary);
      page.first_tally = leaf.first_tally;
      page.leaf_first_tile = leaf.first_tile;
      page.leaf_tiles = leaf.tiles;
      page.first_tile = first_tile;
      page.first_work = first_work;
      page.chunk_first_tile = tiling.first_tile(tiling.first_pages[page.chunk], dictionary);
      page.first_plane = demands.since(Demands::kPlanes, Demands::kPlanes, index);
      if (page.dictionary == WaveChunk::kNoDictionary) return;
      page.dictionary_size = wave.pages[page.dictionary].entries;
      page.dictionary_base =
          demands.at(Demands::kDictionaryEntries, page.dictionary) -
          demands.at(Demands::kDictionaryEntries, tiling.first_page_of(page.leaf));
    });
  }
};

/// For each page: a DELTA_BYTE_ARRAY page's suffix lengths start where its prefix lengths end.
struct OpenSuffixes {
  static constexpr const char* kName = "tiles: open suffixes";
  static constexpr uint32_t kThreads = 32;
  Wave wave;
  /// With only the rows before kTiles.
  Demands demands;
  CutPolicy cut_policy;

  PQ_INLINE void operator()(uint32_t index) const {
    PageStream stream;
    if (wave.pages[index].decoder == Decoder::kDeltaPrefixes) {
      const PageStream& prefixes = wave.stream(index, StreamRole::kValues);
      stream.fault = prefixes.fault;
      if (deltas_complete(prefixes)) {
        stream = open_deltas(prefixes.bytes + prefixes.end, prefixes.size - prefixes.end);
      }
    }
    demands.cut(stream, cut_policy, StreamRole::kValues, index);
    wave.suffix_streams[index] = stream;
  }
};

}  // namespace parquetry
