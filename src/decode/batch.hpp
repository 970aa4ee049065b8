// A batch as the kernels see it: pages of any columns, cut into tiles. Each phase of
// decode_batch.cpp adds a struct, and a kernel takes the batch as the phase before it left it.
#pragma once

#include "column/offsets.hpp"
#include "decode/index/stream.hpp"
#include "decode/pages/stored_page.hpp"
#include "format/field.hpp"

namespace parquetry {

/// The most values of a tile, counted as num_values counts them: with nulls and empty lists. Each
/// lane has a word with a bit for each of 32.
inline constexpr uint32_t kTileValues = 32 * lanes::kCount;

/// One definition level of a leaf. Its level count is the number of values that reach it and repeat
/// no deeper list: the valid slots of an optional field, or the items of a list.
struct Level {
  /// For a list of fixed size, its items; else 0.
  uint32_t list_size = 0;
  /// The lists that this level lies in.
  uint8_t repetition = 0;
  /// It opens a list, and gives offsets; else it gives validity.
  bool repeated = false;
  bool fixed_size = false;
  /// The file lets it be null, but Arrow doesn't: a map's key.
  bool never_null = false;
  /// An earlier leaf writes its buffer, and this one must agree.
  bool shared = false;
};

struct LevelTarget {
  /// Null where there is nothing to write. Validity starts with all bits set.
  void* buffer = nullptr;
  bool large = false;
};

struct Leaf {
  LeafType type;
  Layout layout = Layout::kFixed;
  uint8_t max_definition = 0;
  uint8_t max_repetition = 0;
  /// The level whose level count is this leaf's slots.
  uint8_t slot_level = 0;
  /// Its result is indices and a dictionary.
  bool keeps_dictionary = false;
  /// Its strings must be UTF-8.
  bool is_text = false;
  /// Its levels, from 0, in the batch's table of them.
  uint32_t first_level = 0;
  /// It is in no list, and no earlier leaf writes its highest level. Its decoder then does.
  bool writes_last_level = false;
  /// It has other levels that no earlier leaf writes. WriteLevels does those.
  bool writes_outer_levels = false;
};

/// Where a leaf's values go, or its dictionaries' entries.
struct ValueTarget {
  uint8_t* values = nullptr;
  Offsets offsets;
  /// For a leaf that keeps its dictionary: each slot's candidate (column/unify.hpp).
  uint32_t* candidates = nullptr;
  /// The candidate of slot 0, for values that are in no dictionary page.
  uint32_t first_candidate = 0;
};

enum class Decoder : uint8_t {
  kPlain,
  kFixedStrings,
  kPlainStrings,
  kSplit,
  kAlpFloats,
  kAlpDoubles,
  kBooleans,
  kDictionary,
  kDictionaryStrings,
  kDictionaryIndices,
  kDeltaIntegers,
  kDeltaLengths,
  kDeltaPrefixes,
  kNone,
};
inline constexpr uint32_t kDecoders = static_cast<uint32_t>(Decoder::kNone) + 1;

/// Dictionary pages come after the data pages in the work list, but are decoded first.
enum class PageKind : uint8_t { kData, kDictionary };

enum class StreamRole : uint8_t { kValues, kDefinition, kRepetition };

struct Page {
  const uint8_t* values = nullptr;
  /// In a flat column: the page's first row. In a list: the row from which the level counts of the
  /// chunk's tiles count.
  int64_t first_row = 0;
  /// Where its leaf's level counts start: a row for each level, with a count for each tile.
  uint64_t first_count = 0;
  /// Where its tiles' level planes are kept, in planes.
  uint64_t first_plane = 0;
  /// Its dictionary's first entry, among those of the leaf.
  uint64_t dictionary_base = 0;
  uint32_t dictionary_size = 0;
  uint32_t dictionary = BatchChunk::kNoDictionary;
  uint32_t values_size = 0;
  uint32_t num_values = 0;
  uint32_t leaf = 0;
  uint32_t chunk = 0;
  /// Tiles are numbered leaf by leaf, those of all data pages first.
  uint32_t first_tile = 0;
  uint32_t leaf_first_tile = 0;
  uint32_t leaf_tiles = 0;
  uint32_t chunk_first_tile = 0;
  uint32_t first_work = 0;
  /// The bits of a level; 0 where the page has no such stream, or no null.
  uint8_t repetition_planes = 0;
  uint8_t definition_planes = 0;
  uint8_t max_definition = 0;
  Decoder decoder = Decoder::kNone;
  PageKind kind = PageKind::kData;
  bool from_dictionary = false;
  bool in_byte_streams = false;
  bool joins_unseen_page = false;

  [[nodiscard]] PQ_INLINE uint32_t tiles() const { return divide_up(num_values, kTileValues); }
  /// It has no level but, perhaps, one that tells its nulls. Its only plane is then its validity.
  [[nodiscard]] PQ_INLINE bool is_flat() const {
    return max_definition <= 1 && repetition_planes == 0;
  }
  [[nodiscard]] PQ_INLINE uint32_t planes() const { return repetition_planes + definition_planes; }
};

/// A place in the work list, in which each decoder's tiles lie together.
struct alignas(8) WorkItem {
  uint32_t page;
  uint32_t tile;
};

/// How a tile's lists join those of its neighbours.
struct ListEdges {
  uint8_t first_repetition;
  uint8_t last_open_lists;
};

/// After opening and indexing: the pages, their tiles, and their streams.
struct TiledBatch {
  const Leaf* leaves = nullptr;
  const Level* levels = nullptr;
  const BatchChunk* chunks = nullptr;
  uint32_t leaf_count = 0;
  uint32_t page_count = 0;
  uint32_t tile_count = 0;
  RowSelection selection;
  /// Whether the selection leaves out any row.
  bool partial = false;
  FaultSink faults;

  const Page* pages = nullptr;
  /// By role, then by page.
  const PageStream* streams = nullptr;
  /// By page, for DELTA_BYTE_ARRAY.
  const PageStream* suffix_streams = nullptr;
  const WorkItem* work = nullptr;

  [[nodiscard]] PQ_INLINE const PageStream& stream(uint32_t page, StreamRole role) const {
    return streams[size_t{page_count} * static_cast<uint32_t>(role) + page];
  }
};

/// What the tiles count of their levels and deltas. The counts are then replaced by prefix sums.
struct TileCounts {
  /// The levels themselves, as bit planes (levels/planes.hpp).
  uint32_t* planes = nullptr;
  /// The level counts of all rows, and of the selected ones; the same unless the batch is partial.
  uint64_t* all_levels = nullptr;
  uint64_t* levels = nullptr;
  /// By work item: the sum of its deltas. A second row has those of suffix lengths.
  uint64_t* deltas = nullptr;
};

/// After counting: each tile knows its slots and its stored values.
struct CountedBatch : TiledBatch {
  TileCounts counts;
};

/// What the tiles measure of their strings. All but `least_prefix` then become prefix sums.
struct StringSizes {
  /// By tile: the result's bytes.
  uint64_t* bytes = nullptr;
  /// By work item: the spans (values/spans.hpp) of those bytes beyond the first.
  uint64_t* extra_spans = nullptr;
  /// By work item, for the delta encodings: the characters that the page stores.
  uint64_t* stored_bytes = nullptr;
  /// By work item, for DELTA_BYTE_ARRAY: the length of the first prefix, and of the shortest.
  uint64_t* first_prefix = nullptr;
  uint32_t* least_prefix = nullptr;
};

/// After measuring: each tile knows where its characters go.
struct MeasuredBatch : CountedBatch {
  StringSizes strings;
};

/// The memory that the tiles write.
struct Outputs {
  const LevelTarget* level_targets = nullptr;
  /// By leaf; then again, for their dictionaries.
  const ValueTarget* value_targets = nullptr;
  /// For DELTA_BYTE_ARRAY: the bytes of each tile's first prefix.
  uint8_t* first_prefixes = nullptr;
  /// A bit for each work item: it wrote text that is not all ASCII.
  uint64_t* beyond_ascii = nullptr;

  PQ_INLINE void note_beyond_ascii(uint32_t item) const {
    atomic_or(beyond_ascii + item / 64, uint64_t{1} << item % 64);
  }
  [[nodiscard]] PQ_INLINE bool is_beyond_ascii(uint32_t item) const {
    return (load(beyond_ascii + item / 64) >> item % 64 & 1) != 0;
  }
};

/// After allocating.
struct OutputBatch : MeasuredBatch {
  Outputs outputs;
};

}  // namespace parquetry
