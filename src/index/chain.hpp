// Walks chains in parallel. In a chain each item gives the start of the next: page headers, run
// headers, delta blocks, string lengths.
//
// A chain is cut into segments, and each segment guesses one item's start, its anchor. A walk goes
// from each anchor until it lands exactly on a later one. The walks that can be reached from the
// chain's start are the true ones, so a wrong guess costs time and nothing else.
//
// `Chains` has Position, cut(chain), and visit(chain, work), which calls work(format). A format has
//   size(), wanted()          the chain's bytes, and the weight at which it ends
//   hop(at)                   parses one item
//   kProofHops, plausible(before, hop), kSearchBytes, first_candidate(from, to)   for guessing
//   known_items()             a tight bound on the items, or 0; it saves counting an uncut chain
//   table_size(items)         the room that its table needs
//   emit(table, progress), finish(table, progress, fault)                         write the table
#pragma once

#include "device/fault.hpp"
#include "lanes/search.hpp"

namespace parquetry {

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

template <class Position>
struct Cut {
  Position segment_size = 0;
  /// Anchors are sought in the first `search_size` bytes of every `search_period` segments.
  Position search_size = 0;
  uint32_t search_period = 1;
};

template <class Position>
struct Segment {
  static constexpr Position kNowhere = ~Position{0};
  static constexpr uint32_t kNoLink = ~0U;

  Position anchor;
  /// The anchor on which its walk landed, and that anchor's segment within the chain.
  Position stop;
  uint32_t link;
  uint32_t chain;
  /// What its walk passed; once it is live, what lies before it.
  Position weight;
  uint32_t items;
  uint32_t live;
};

template <class Chains>
struct ChainWork {
  using Position = typename Chains::Position;

  Chains chains;
  uint32_t count = 0;
  /// For each chain, and one more for the end.
  const uint64_t* first_segment = nullptr;
  /// Each chain's table size, and then, summed, its place.
  uint64_t* tables = nullptr;
  Segment<Position>* segments = nullptr;

  [[nodiscard]] PQ_INLINE uint32_t segments_of(uint32_t chain) const {
    return static_cast<uint32_t>(first_segment[chain + 1] - first_segment[chain]);
  }
};

/// The last of kProofHops plausible items from `at`, if they all start before `end`.
template <class Format, class Position>
PQ_INLINE Position prove_anchor(const Format& format, Position at, Position end) {
  Hop<Position> before;
  for (uint32_t hops = 1; at < end; ++hops) {
    const Hop<Position> hop = format.hop(at);
    if (hop.fault != Fault::kNone || !format.plausible(before, hop)) break;
    if (hops == Format::kProofHops) return at;
    at = hop.next;
    before = hop;
  }
  return Segment<Position>::kNowhere;
}

template <class Format, class Position>
PQ_INLINE Position guess_anchor(const Format& format, const Cut<Position>& cut, uint32_t segment) {
  constexpr Position kNowhere = Segment<Position>::kNowhere;
  const Position begin = segment * cut.segment_size;
  const Position end = begin + lesser(cut.segment_size, format.size() - begin);
  const Position searched = segment % cut.search_period * cut.segment_size;
  if (searched >= cut.search_size) return kNowhere;
  const Position search_end = begin + lesser(end - begin, cut.search_size - searched);
  for (Position from = begin; from < search_end; from += lanes::kCount * Format::kSearchBytes) {
    const auto anchors = lanes::per_lane([&](uint32_t lane) {
      const Position first = from + lane * Format::kSearchBytes;
      const Position last = lesser(first + Format::kSearchBytes, search_end);
      if (first >= last) return kNowhere;
      const Position candidate = format.first_candidate(first, last);
      return candidate < last ? prove_anchor(format, candidate, end) : kNowhere;
    });
    const uint32_t found = lanes::ballot([&](uint32_t lane) { return anchors[lane] != kNowhere; });
    if (found != 0) return lanes::from_lane(anchors, lowest_bit(found));
  }
  return kNowhere;
}

/// For each segment.
template <class Chains>
struct GuessAnchors {
  static constexpr const char* kName = Chains::kGuessName;
  struct Shared {};
  using Position = typename Chains::Position;
  ChainWork<Chains> work;

  PQ_INLINE void operator()(uint32_t item, Shared& /*shared*/) const {
    const uint32_t chain = lanes::last_at_most(work.count, uint64_t{item},
                                               [&](uint32_t i) { return work.first_segment[i]; });
    const auto segment = static_cast<uint32_t>(item - work.first_segment[chain]);
    Position anchor = 0;
    if (segment > 0) {
      work.chains.visit(chain, [&](const auto& format) {
        anchor = guess_anchor(format, work.chains.cut(chain), segment);
      });
    }
    lanes::once([&] {
      using Record = Segment<Position>;
      work.segments[item] = {anchor, Record::kNowhere, Record::kNoLink, chain, 0, 0, 0};
    });
  }
};

/// For each segment: walks from its anchor to a later one, and counts.
template <class Chains>
struct WalkSegments {
  static constexpr const char* kName = Chains::kWalkName;
  static constexpr uint32_t kThreads = 64;
  using Position = typename Chains::Position;
  static constexpr Position kNowhere = Segment<Position>::kNowhere;
  ChainWork<Chains> work;

  PQ_INLINE void operator()(uint32_t item) const {
    Segment<Position>& segment = work.segments[item];
    if (segment.anchor == kNowhere) return;
    work.chains.visit(segment.chain, [&](const auto& format) { walk(format, segment); });
  }

  template <class Format>
  PQ_INLINE void walk(const Format& format, Segment<Position>& segment) const {
    const uint32_t count = work.segments_of(segment.chain);
    if (count == 1 && format.known_items() != 0) {
      segment.items = format.known_items();
      return;
    }
    const Segment<Position>* siblings = work.segments + work.first_segment[segment.chain];
    const Position size = work.chains.cut(segment.chain).segment_size;
    Progress<Position> progress{segment.anchor};
    for (bool going = true; going;) {
      const Position here = count == 1 ? 0 : progress.at / size;
      const Position anchor = here < count ? siblings[here].anchor : kNowhere;
      if (progress.at == anchor && anchor != segment.anchor) {
        segment.stop = anchor;
        segment.link = static_cast<uint32_t>(here);
        break;
      }
      const Position segment_end = here + 1 < count ? (here + 1) * size : kNowhere;
      const Position limit = progress.at < anchor ? lesser(anchor, segment_end) : segment_end;
      while (going && progress.at < limit) {
        const Hop<Position> hop = format.hop(progress.at);
        progress.take(hop);
        going = hop.fault == Fault::kNone && progress.weight < format.wanted();
      }
    }
    segment.weight = progress.weight;
    segment.items = progress.items;
  }
};

/// For each chain: marks the walks that its start leads to, and sizes its table.
template <class Chains>
struct StitchSegments {
  static constexpr const char* kName = Chains::kStitchName;
  struct Shared {};
  using Position = typename Chains::Position;
  using Record = Segment<Position>;
  ChainWork<Chains> work;

  PQ_INLINE void operator()(uint32_t chain, Shared& /*shared*/) const {
    uint64_t table = 0;
    if (chain < work.count && work.segments_of(chain) != 0) {
      work.chains.visit(chain, [&](const auto& format) {
        table = format.table_size(stitch(chain, format.wanted()));
      });
    }
    lanes::once([&] { work.tables[chain] = table; });
  }

  /// Returns the chain's items.
  [[nodiscard]] PQ_INLINE uint32_t stitch(uint32_t chain, uint64_t wanted) const {
    Record* segments = work.segments + work.first_segment[chain];
    const uint32_t count = work.segments_of(chain);
    uint32_t items = 0;
    uint64_t weight = 0;
    for (uint32_t next = 0; next < count && (next == 0 || weight < wanted);) {
      const uint32_t first = next;
      lanes::PerLane<uint32_t> links;
      lanes::PerLane<uint32_t> items_before;
      lanes::PerLane<uint64_t> weight_before;
      lanes::each([&](uint32_t lane) {
        const Record& segment = segments[lesser(first + lane, count - 1)];
        links[lane] = segment.link;
        items_before[lane] = segment.items;
        weight_before[lane] = segment.weight;
      });
      const uint32_t live = follow_links(links, first, next);
      lanes::each([&](uint32_t lane) {
        if ((live >> lane & 1) == 0) weight_before[lane] = items_before[lane] = 0;
      });
      const uint32_t more_items = lanes::exclusive_sum(items_before);
      const uint64_t more_weight = lanes::exclusive_sum(weight_before);
      lanes::each([&](uint32_t lane) {
        const uint64_t before = weight + weight_before[lane];
        if ((live >> lane & 1) == 0 || (before >= wanted && first + lane != 0)) return;
        Record& segment = segments[first + lane];
        segment.weight = static_cast<Position>(before);
        segment.items = items + items_before[lane];
        segment.live = 1;
      });
      items += more_items;
      weight += more_weight;
    }
    return items;
  }

  /// The lanes that lane 0 leads to. `next` becomes the first segment past them.
  static PQ_INLINE uint32_t follow_links(const lanes::PerLane<uint32_t>& links, uint32_t first,
                                         uint32_t& next) {
    const uint32_t jumps =
        lanes::ballot([&](uint32_t lane) { return links[lane] != first + lane + 1; }) | 1U << 31;
    uint32_t live = 0;
    for (uint32_t lane = 0; lane < lanes::kCount; lane = next - first) {
      const uint32_t last = lane + lowest_bit(jumps >> lane);
      live |= low_bits(last + 1) & ~low_bits(lane);
      next = lanes::from_lane(links, last);
    }
    return live;
  }
};

/// For each segment: walks a live one again, writing its part of the chain's table.
template <class Chains>
struct EmitItems {
  static constexpr const char* kName = Chains::kEmitName;
  static constexpr uint32_t kThreads = 64;
  using Position = typename Chains::Position;
  ChainWork<Chains> work;

  PQ_INLINE void operator()(uint32_t item) const {
    const Segment<Position> segment = work.segments[item];
    if (segment.live == 0) return;
    const uint64_t table = work.tables[segment.chain];
    work.chains.visit(segment.chain, [&](auto format) {
      Progress<Position> progress{segment.anchor, segment.weight, segment.items};
      Fault fault = Fault::kNone;
      const auto ended = [&] {
        return fault != Fault::kNone || progress.weight >= format.wanted();
      };
      while (!ended() && progress.at < segment.stop) {
        const Hop<Position> hop = format.emit(table, progress);
        progress.take(hop);
        fault = hop.fault;
      }
      if (ended()) format.finish(table, progress, fault);
    });
  }
};

}  // namespace parquetry
