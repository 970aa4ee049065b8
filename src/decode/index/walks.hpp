// Walks a chain's segments from their anchors, and writes its table. See chain.hpp.
#pragma once

#include "base/lanes/lanes.hpp"
#include "decode/index/chain.hpp"

namespace parquetry {

/// Notes the first positions of a walk.
template <class Position>
class PathWriter {
 public:
  PQ_INLINE PathWriter(PathBlock<Position>* blocks, uint32_t room)
      : next_(in_device_memory(blocks)), room_(room * kPathBlock) {}

  PQ_INLINE void add(Position start) {
    if (!kOnGpu && hops_ >= room_) {
      ++hops_;
      return;
    }
    push(start);
    ++hops_;
    if (hops_ % kPathBlock == 0 && hops_ <= room_) *next_++ = block_;
  }

  [[nodiscard]] PQ_INLINE uint32_t hops() const { return hops_; }

  /// Returns the positions noted.
  PQ_INLINE uint16_t finish() {
    if (hops_ >= room_) return static_cast<uint16_t>(room_);
    for (uint32_t size = hops_; size % kPathBlock != 0; ++size) push(0);
    if (hops_ % kPathBlock != 0) *next_ = block_;
    return static_cast<uint16_t>(hops_);
  }

 private:
  /// It shifts, as a GPU keeps an array in registers only if no index varies.
  PQ_INLINE void push(Position start) {
    PQ_UNROLL
    for (uint32_t i = 1; i < kPathBlock; ++i) block_.starts[i - 1] = block_.starts[i];
    block_.starts[kPathBlock - 1] = start;
  }

  PathBlock<Position>* next_;
  PathBlock<Position> block_{};
  uint32_t room_;
  uint32_t hops_ = 0;
};

/// For each segment from `first` on: walks from its anchor to a later one, and counts.
template <class Chains>
struct WalkSegments {
  static constexpr const char* kName = Chains::kWalkName;
  static constexpr uint32_t kThreads = Chains::kWalkThreads;
  using Position = typename Chains::Position;
  static constexpr Position kNone = kNowhere<Position>;
  ChainWork<Chains> work;
  uint32_t first;

  PQ_INLINE void operator()(uint32_t item) const {
    Segment<Position>& segment = work.records[first + item];
    if (segment.anchor == kNone) return;
    work.formats.visit(segment.chain, [&](const auto& format) { walk(format, segment); });
  }

  template <class Format>
  PQ_INLINE void walk(const Format& format, Segment<Position>& segment) const {
    const uint32_t count = work.segments_of(segment.chain);
    const Cut<Position> cut = work.cut(segment.chain);
    if (count == 1 && cut.path_blocks == 0 && format.known_items() != 0) {
      segment.items = format.known_items();
      return;
    }
    const Segment<Position>* siblings = work.records + work.first_segment[segment.chain];
    const Position start = segment.anchor;
    // A CPU's EmitItems reads a path only where that is the table itself.
    PathWriter path(work.paths + segment.first_path_block,
                    kGpuForms || Format::kUnitHops ? cut.path_blocks : 0);
    Progress<Position> progress{start};
    Position limit = start;
    const Position last = work.last_position(segment.chain, format.size());
    for (bool going = true; going;) {
      if (progress.at >= limit && land(segment, siblings, count, cut, progress.at, limit)) break;
      if (path.hops() >= cut.most_hops || progress.at >= last) {
        segment.link = Segment<Position>::kGaveUp;
        break;
      }
      // The lanes wait for each other at every hop, so short items are fetched many at a time.
      Position pause = min_of(limit, last);
      if (kOnGpu && cut.window != 0) {
        const Position ahead = min_of<Position>(cut.window, format.size() - progress.at);
        warm_up(format.bytes() + progress.at, static_cast<uint32_t>(ahead));
        pause = min_of<Position>(pause, progress.at + cut.window - 8);
      }
      do {
        path.add(progress.at);
        const Hop<Position> hop = format.hop(progress.at);
        progress.take(hop);
        going = hop.fault == Fault::kNone && progress.weight < format.wanted();
      } while (going & (path.hops() < cut.most_hops) & (progress.at < pause));
    }
    segment.weight = progress.weight;
    segment.items = progress.items;
    segment.path_size = path.finish();
    segment.whole_path = segment.stop != kNone && segment.path_size == path.hops();
  }

  /// Links the segment if `at` is a later one's anchor. Else `limit` becomes the next anchor, or
  /// the end of the next segment if that has none.
  static PQ_INLINE bool land(Segment<Position>& segment, const Segment<Position>* siblings,
                             uint32_t count, const Cut<Position>& cut, Position at,
                             Position& limit) {
    const Position here = count == 1 ? 0 : at / cut.segment_size;
    const Position anchor = here < count ? siblings[here].anchor : kNone;
    if (at == anchor && siblings + here != &segment) {
      segment.stop = anchor;
      segment.link = static_cast<uint32_t>(here);
      return true;
    }
    const Position next = here + 1 < count ? siblings[here + 1].anchor : kNone;
    const Position beyond = here + 2 < count ? (here + 2) * cut.segment_size : kNone;
    limit = at < anchor && anchor != kNone ? anchor : min_of(next, beyond);
    return false;
  }
};

/// For each segment: writes a live one's part of the chain's table, a lane for each hop of its
/// path. The last of them goes on to the segment's stop.
template <class Chains>
struct EmitItems {
  static constexpr const char* kName = Chains::kEmitName;
  static constexpr uint32_t kMostTurns = 8;
  static constexpr uint32_t kResidentThreads = Chains::kEmitThreads;
  struct Shared {};
  using Position = typename Chains::Position;
  ChainWork<Chains> work;

  PQ_INLINE void operator()(uint32_t item, Shared& /*shared*/) const {
    const Segment<Position> segment = work.records[item];
    if (!segment.live) return;
    const auto* path = reinterpret_cast<const Position*>(work.paths + segment.first_path_block);
    prefetch_bytes(reinterpret_cast<const uint8_t*>(path), segment.path_size * sizeof(Position));
    const uint64_t table = work.tables[segment.chain];
    work.formats.visit(segment.chain, [&]<class Format>(const Format& format) {
      const uint32_t last = segment.path_size - min_of<uint32_t>(segment.path_size, 1);
      Progress<Position> passed{0, segment.weight, segment.items};
      if constexpr (Format::kUnitHops) {
        if (kOnGpu && item + 1 < work.segments) {
          // This warp's next item, or its neighbour's.
          const Segment<Position>& next = work.records[item + 1];
          prefetch_bytes(reinterpret_cast<const uint8_t*>(work.paths + next.first_path_block),
                         next.path_size * sizeof(Position));
        }
        // The last hop needs parsing only if the chain may end with it.
        if (segment.whole_path && segment.path_size < format.wanted() - passed.weight) {
          copy_path(format, table, path, segment.path_size, passed);
          return;
        }
        const uint32_t copied = copy_path(format, table, path, last, passed);
        passed.at = last == 0 ? segment.anchor : load(path + copied);
        lanes::once([&] { emit(format, table, passed, segment.stop); });
      } else if constexpr (!kGpuForms) {
        // One thread is as quick to parse the items again as to follow their path.
        passed.at = segment.anchor;
        if (passed.weight < format.wanted() || passed.at == 0)
          emit(format, table, passed, segment.stop);
      } else {
        for (uint32_t first = 0; first <= last; first += lanes::kCount) {
          const auto starts = lanes::per_lane([&](uint32_t lane) {
            return last == 0 ? segment.anchor : load(path + min_of(first + lane, last));
          });
          // All but the last are known to be sound.
          const auto hops = lanes::per_lane([&](uint32_t lane) {
            return first + lane < last ? format.hop(starts[lane]) : Hop<Position>{};
          });
          const auto places = place_hops(hops, starts, passed);
          lanes::each([&](uint32_t lane) {
            const Progress<Position>& own = places[lane];
            if (first + lane > last || (own.weight >= format.wanted() && own.at != 0)) return;
            emit(format, table, own, first + lane == last ? segment.stop : 0);
          });
        }
      }
    });
  }

  /// Where a path is the table itself: copies it up to its `last` hop or the chain's, with all
  /// loads in flight at once. Returns the hops that it took.
  template <class Format>
  static PQ_INLINE uint32_t copy_path(const Format& format, uint64_t table, const Position* path,
                                      uint32_t last, Progress<Position>& passed) {
    constexpr uint32_t kBatch = 4;
    const uint32_t count = min_of(last, format.wanted() - passed.weight - 1);
    uint32_t* target = format.positions(table) + passed.items;
    if constexpr (!kGpuForms) std::memcpy(target, path, count * sizeof(Position));
    for (uint32_t first = 0; kGpuForms && first < count; first += kBatch * lanes::kCount) {
      lanes::each([&](uint32_t lane) {
        Position starts[kBatch];
        PQ_UNROLL
        for (uint32_t i = 0; i < kBatch; ++i) {
          starts[i] = load(path + min_of(first + i * lanes::kCount + lane, count - 1));
        }
        PQ_UNROLL
        for (uint32_t i = 0; i < kBatch; ++i) {
          const uint32_t hop = first + i * lanes::kCount + lane;
          if (hop < count) target[hop] = starts[i];
        }
      });
    }
    passed.take({0, count, count});
    return count;
  }

  /// What lies before each lane's hop.
  static PQ_INLINE auto place_hops(const lanes::PerLane<Hop<Position>>& hops,
                                   const lanes::PerLane<Position>& starts,
                                   Progress<Position>& passed) {
    auto weights = lanes::per_lane([&](uint32_t lane) { return Position{hops[lane].weight}; });
    auto items = lanes::per_lane([&](uint32_t lane) { return hops[lane].items; });
    const Progress<Position> before = passed;
    passed.weight += lanes::exclusive_sum(weights);
    passed.items += lanes::exclusive_sum(items);
    return lanes::per_lane([&](uint32_t lane) {
      return Progress<Position>{starts[lane], before.weight + weights[lane],
                                before.items + items[lane]};
    });
  }

  /// Writes one hop, and any more that start before `stop`.
  template <class Format>
  static PQ_INLINE void emit(const Format& format, uint64_t table, Progress<Position> progress,
                             Position stop) {
    Fault fault = Fault::kNone;
    while (fault == Fault::kNone && progress.weight < format.wanted()) {
      const Hop<Position> hop = format.emit(table, progress);
      progress.take(hop);
      fault = hop.fault;
      if (fault == Fault::kNone && progress.weight < format.wanted() && progress.at >= stop) return;
    }
    format.finish(table, progress, fault);
  }
};

}  // namespace parquetry
