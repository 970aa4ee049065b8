// Guesses where an item starts in each segment of a chain. See chain.hpp.
#pragma once

#include "base/lanes/search.hpp"
#include "decode/index/chain.hpp"

namespace parquetry {

template <class Format, class Position>
PQ_INLINE Hop<Position> usual_hop(const Format& format, Position at) {
  if constexpr (requires { format.usual_hop(at); }) {
    return format.usual_hop(at);
  } else {
    return format.hop(at);
  }
}

/// Tries the candidates from `from` up to `to`. Returns the last of the first kProofHops plausible
/// items in a row that start before `end`. It is one loop, so that lanes stay in step.
template <class Format, class Position>
PQ_INLINE Position find_anchor(const Format& format, Position from, Position to, Position end) {
  Position candidate = format.next_candidate(from, to);
  Position at = candidate;
  Hop<Position> before;
  for (uint32_t hops = 1; at < end;) {
    const Hop<Position> hop = usual_hop(format, at);
    const bool plausible = hop.fault == Fault::kNone && format.plausible(before, hop);
    if (plausible && hops == Format::kProofHops) return at;
    if (plausible && hop.next < end) {
      at = hop.next;
      before = hop;
      ++hops;
    } else {
      at = candidate = format.next_candidate(candidate + 1, to);
      before = {};
      hops = 1;
    }
  }
  return kNowhere<Position>;
}

/// Gives search(format), but tries the format's strict form first if it has one.
template <class Format, class Search>
PQ_INLINE auto search_strictly_first(const Format& format, Search search) {
  if constexpr (requires { format.strict(); }) {
    // A loop, so that the search is compiled once.
    PQ_NO_UNROLL
    for (bool strict = true;; strict = false) {
      const auto anchor = search(strict ? format.strict() : format);
      if (!strict || anchor != kNowhere<decltype(format.size())>) return anchor;
    }
  } else {
    return search(format);
  }
}

template <class Position>
struct SearchRange {
  Position begin;
  Position search_end;
  Position end;

  PQ_INLINE SearchRange(const Cut<Position>& cut, uint32_t segment, Position size)
      : begin(segment * cut.segment_size), end(begin + min_of(cut.segment_size, size - begin)) {
    const Position searched = segment % cut.search_period * cut.segment_size;
    search_end = begin + min_of(end - begin, cut.search_size - min_of(searched, cut.search_size));
  }
};

/// For each segment. Where items are short, one thread finds an anchor. Else it tries only the
/// segment's start, which is one if all items are alike, and asks for a wide search.
template <class Chains>
struct GuessAnchors {
  static constexpr const char* kName = Chains::kGuessName;
  static constexpr uint32_t kThreads = 64;
  using Position = typename Chains::Position;
  ChainWork<Chains> work;

  PQ_INLINE void operator()(uint32_t item) const {
    const uint32_t chain = last_at_most(work.chains, uint64_t{item},
                                        [&](uint32_t i) { return load(work.first_segment + i); });
    const auto segment = static_cast<uint32_t>(item - work.first_segment[chain]);
    const Cut<Position> cut = work.cut(chain);
    Position anchor = 0;
    if (segment > 0) {
      work.formats.visit(chain,
                         [&](const auto& format) { anchor = guess(format, cut, segment, item); });
    }
    const uint64_t path = work.first_path_block[chain] - work.first_path_block[0] +
                          uint64_t{segment} * cut.path_blocks;
    work.records[item] = {anchor, kNowhere<Position>,          0, 0,     Segment<Position>::kNoLink,
                          chain,  static_cast<uint32_t>(path), 0, false, false};
  }

  template <class Format>
  [[nodiscard]] PQ_INLINE Position guess(const Format& format, const Cut<Position>& cut,
                                         uint32_t segment, uint32_t item) const {
    const SearchRange range(cut, segment, format.size());
    if (range.search_end == range.begin) return kNowhere<Position>;
    const bool alone = !cut.wide_search;
    Position anchor = kNowhere<Position>;
    if constexpr (Format::kGuessedByThread) {
      bool first_try = true;
      anchor = search_strictly_first(format, [&](const Format& form) {
        // A wide search is better than a lax guess.
        const Position to = alone ? range.search_end : range.begin + (first_try ? 1 : 0);
        first_try = false;
        return find_anchor(form, range.begin, to, range.end);
      });
    }
    if (anchor == kNowhere<Position> && !alone)
      work.searchers[atomic_add(&work.totals()->searches, 1)] = item;
    return anchor;
  }
};

/// For each of `warps` warps, which share the wide searches.
template <class Chains>
struct SearchAnchors {
  static constexpr const char* kName = Chains::kSearchName;
  struct Shared {};
  using Position = typename Chains::Position;
  ChainWork<Chains> work;
  uint32_t warps;

  PQ_INLINE void operator()(uint32_t warp, Shared& /*shared*/) const {
    for (uint64_t search = warp; search < work.totals()->searches; search += warps) {
      const uint32_t item = work.searchers[search];
      const uint32_t chain = work.records[item].chain;
      const auto segment = static_cast<uint32_t>(item - work.first_segment[chain]);
      work.formats.visit(chain, [&](const auto& format) {
        const SearchRange range(work.cut(chain), segment, format.size());
        const Position anchor = search_strictly_first(
            format, [&](const auto& form) { return search_range(form, range); });
        lanes::once([&] { work.records[item].anchor = anchor; });
      });
    }
  }

  template <class Format>
  static PQ_INLINE Position search_range(const Format& format, const SearchRange<Position>& range) {
    constexpr uint32_t kStep = lanes::kCount * Format::kSearchBytes;
    constexpr uint32_t kAhead = 4 << 10;
    prefetch_bytes(format.bytes() + range.begin, range.search_end - range.begin, kAhead);
    for (Position from = range.begin; from < range.search_end; from += kStep) {
      if (kStep < kAhead / 2 && range.search_end - from > kAhead)
        prefetch_bytes(format.bytes() + from + kAhead, kStep);
      const auto anchors = lanes::per_lane([&](uint32_t lane) {
        const Position first = from + lane * Format::kSearchBytes;
        return find_anchor(format, first, min_of(first + Format::kSearchBytes, range.search_end),
                           range.end);
      });
      const uint32_t found =
          lanes::ballot([&](uint32_t lane) { return anchors[lane] != kNowhere<Position>; });
      if (found != 0) return lanes::from_lane(anchors, lowest_bit(found));
    }
    return kNowhere<Position>;
  }
};

}  // namespace parquetry
