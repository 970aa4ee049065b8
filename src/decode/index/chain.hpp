// Walks chains in parallel. In a chain each item gives the start of the next: page headers, run
// headers, delta blocks, string lengths. Going from one item to the next is a hop.
//
// A chain is cut into segments, and each segment guesses one item's start, its anchor
// (anchors.hpp). A walk goes from each anchor until it lands exactly on a later one, and notes its
// path. The walks that can be reached from the chain's start are the true ones, and the items on
// their paths are then written side by side (walks.hpp, stitch.hpp). A walk gives up after some
// hundreds of hops. If a true one does, its chain gets anchors that are not guessed
// (exact_anchors.hpp).
//
// `Chains` has Position, cut(chain), and visit(chain, work), which calls work(format). A format has
//   size(), wanted()          the chain's bytes, and the weight at which it ends
//   hop(at)                   parses one item
//   kProofHops, plausible(before, hop), kSearchBytes, next_candidate(from, to)   for guessing
//   usual_hop(at)             optional: a quicker hop for guessing, which refuses rare items
//   strict()                  optional: a copy that guesses only items like the chain's first ones
//   worth_trying(at)          false where an item is unlikely, and parsing one may take long
//   known_items()             a tight bound on the items, or 0; it saves counting an uncut chain
//   table_size(items)         the room that its table needs
//   emit(table, progress), finish(table, progress, fault)                        write the table
// If kUnitHops, each hop is one item of weight one, and positions(table) lists their starts.
#pragma once

#include "base/fault.hpp"
#include "base/lanes/loads.hpp"

namespace parquetry {

template <class Position>
inline constexpr Position kNowhere = ~Position{0};

template <class Position>
struct Hop {
  Position next = 0;
  uint32_t items = 0;
  /// Values, at most what the chain wants in all.
  uint32_t weight = 0;
  /// Ends the chain, after this hop's items.
  Fault fault = Fault::kNone;
  /// For the format's plausible().
  uint32_t header = 0;
};

template <class Position>
struct Progress {
  Position at = 0;
  Position weight = 0;
  uint32_t items = 0;

  PQ_INLINE void take(const Hop<Position>& hop) {
    at = hop.next;
    weight += hop.weight;
    items += hop.items;
  }
};

/// A path is stored in blocks of this many positions, as single words would be slow to write.
inline constexpr uint32_t kPathBlock = 8;

template <class Position>
struct alignas(16) PathBlock {
  Position starts[kPathBlock];
};

/// How one chain is cut into segments.
template <class Position>
struct Cut {
  Position segment_size = 0;
  /// Anchors are sought in the first `search_size` bytes of every `search_period` segments.
  Position search_size = 0;
  uint32_t search_period = 1;
  /// The room for each segment's path. Items beyond it are written one after another.
  uint32_t path_blocks = 0;
  /// A walk gives up after so many.
  uint32_t most_hops = ~0U;
  /// The bytes that a walk fetches at once; 0 for long items.
  uint16_t window = 0;
  /// Items are too long for one thread to find one.
  bool wide_search = true;
};

template <class Position>
struct alignas(16) Segment {
  static constexpr uint32_t kNoLink = ~0U;
  static constexpr uint32_t kGaveUp = kNoLink - 1;

  Position anchor;
  /// The anchor on which its walk landed.
  Position stop;
  /// What its walk passed; once it is live, what lies before it.
  Position weight;
  uint32_t items;
  /// The segment of `stop`, within the chain; else why the walk ended elsewhere.
  uint32_t link;
  uint32_t chain;
  uint32_t first_path_block;
  uint16_t path_size;
  /// Its path has every hop up to `stop`.
  bool whole_path;
  /// Its walk is a true one.
  bool live;
};

/// The segments of a chain whose anchors are exact.
inline constexpr uint32_t kExactSegmentSize = 2048;

/// Long chains are stitched in sections of this many segments, side by side.
inline constexpr uint32_t kSectionSize = 512;
inline constexpr uint32_t kLongChain = 4 * kSectionSize;

/// A row of linked walks: what they passed, and the last one's link.
struct alignas(16) Linked {
  uint32_t link;
  uint32_t items;
  uint64_t weight;
};

/// These words follow the places of the chains' tables. All but the first start as zero.
struct ChainTotals {
  uint64_t table_size;
  /// The segments that the chains need whose true walk gave up.
  uint64_t exact_segments;
  /// The segments that want a wide search.
  uint64_t searches;
  /// For the format's own use.
  uint64_t flags;
};
inline constexpr uint32_t kChainTotalsWords = sizeof(ChainTotals) / sizeof(uint64_t);

/// The segments of a set of chains.
struct ChainSegments {
  uint32_t chains = 0;
  uint32_t segments = 0;
  /// Prefix sums with a value for each chain, and one more for the end. The first starts at 0.
  const uint64_t* first_segment = nullptr;
  const uint64_t* first_path_block = nullptr;
  /// Gets the size of each chain's table, and then, summed, its place. ChainTotals follow.
  uint64_t* tables = nullptr;
  /// Some chain has kLongChain segments or more.
  bool has_long_chain = false;

  [[nodiscard]] PQ_INLINE uint32_t segments_of(uint32_t chain) const {
    return static_cast<uint32_t>(first_segment[chain + 1] - first_segment[chain]);
  }
  [[nodiscard]] PQ_INLINE ChainTotals* totals() const {
    return reinterpret_cast<ChainTotals*>(tables + chains);
  }
};

template <class Chains>
struct ChainWork : ChainSegments {
  using Position = typename Chains::Position;

  Chains formats;
  Segment<Position>* records = nullptr;
  PathBlock<Position>* paths = nullptr;
  uint32_t* searchers = nullptr;
  /// Set if there is a long chain. By segment: the walks from it to the end of its section. By
  /// section: the true walks before it.
  Linked* to_section_end = nullptr;
  Linked* before_section = nullptr;
  /// Set in a pass with exact anchors: the table sizes that the earlier passes found.
  const uint64_t* earlier_sizes = nullptr;

  [[nodiscard]] PQ_INLINE Cut<Position> cut(uint32_t chain) const {
    if (earlier_sizes == nullptr) return formats.cut(chain);
    return {kExactSegmentSize, 0, 1, Chains::kExactPathBlocks};
  }

  /// For the next pass over a chain that gave up. Characters may follow a stream of deltas, whose
  /// end is unknown, so each pass covers only a few times the bytes of the one before.
  [[nodiscard]] PQ_INLINE uint64_t exact_segments(uint32_t chain, uint64_t size) const {
    constexpr uint64_t kLeastBytes = 128 << 10;
    const uint64_t more = covered(chain) == 0 ? size : max_of(8 * covered(chain), kLeastBytes);
    return divide_up<uint64_t>(min_of(size, more), kExactSegmentSize);
  }

  /// Where a walk gives up, however few hops it has taken.
  [[nodiscard]] PQ_INLINE Position last_position(uint32_t chain, Position size) const {
    const bool short_pass = earlier_sizes != nullptr && covered(chain) < size;
    return short_pass ? static_cast<Position>(covered(chain)) : kNowhere<Position>;
  }

  [[nodiscard]] PQ_INLINE uint64_t covered(uint32_t chain) const {
    return uint64_t{segments_of(chain)} * cut(chain).segment_size;
  }
};

}  // namespace parquetry
