// Pages' streams as chains, whatever their kind.
#pragma once

#include "decode/index/delta_chain.hpp"
#include "decode/index/run_chain.hpp"
#include "decode/index/string_chain.hpp"

namespace parquetry {

template <class Work>
PQ_INLINE void visit_format(PageStream& stream, uint32_t* tables, Work work) {
  if (stream.kind == StreamKind::kRuns) {
    work(RunFormat(stream, tables));
  } else if (stream.kind == StreamKind::kStrings) {
    work(StringFormat(stream, tables));
  } else if (stream.kind == StreamKind::kDeltas) {
    work(DeltaFormat(stream, tables));
  }
}

struct StreamChains {
  using Position = uint32_t;
  static constexpr const char* kGuessName = "index: guess";
  static constexpr const char* kSearchName = "index: search";
  static constexpr const char* kWalkName = "index: walk";
  static constexpr const char* kStitchName = "index: stitch";
  static constexpr const char* kEmitName = "index: emit";
  static constexpr uint32_t kWalkThreads = 128;
  static constexpr uint32_t kExactPathBlocks = 32;
  /// Resident on a multiprocessor.
  static constexpr uint32_t kEmitThreads = 1536;

  PageStream* streams = nullptr;
  uint32_t* tables = nullptr;

  [[nodiscard]] PQ_INLINE Cut<uint32_t> cut(uint32_t chain) const { return streams[chain].cut; }

  template <class Work>
  PQ_INLINE void visit(uint32_t chain, Work work) const {
    visit_format(streams[chain], tables, work);
  }
};

/// What a chain's first few hops show.
struct HopSample {
  /// Their mean size, without the largest; 0 if the chain ends among them.
  uint32_t size = 0;
  /// The bits that are set in any of their positions.
  uint32_t position_bits = 0;
};

template <class Format>
PQ_INLINE HopSample sample_hops(const Format& format) {
  constexpr uint32_t kLeastHops = 3;
  constexpr uint32_t kMostHops = 9;
  Progress<uint32_t> progress;
  uint32_t largest = 0;
  uint32_t hops = 0;
  uint32_t position_bits = 0;
  const auto wants_more = [&] {
    // Hops within a cache line or two are cheap.
    return progress.at - largest < 2 * kCacheLine ||
           !format.is_likely_hop((progress.at - largest) / (hops - 1));
  };
  for (; hops < kLeastHops || (hops < kMostHops && wants_more()); ++hops) {
    const Hop<uint32_t> hop = format.hop(progress.at);
    largest = max_of(largest, hop.next - progress.at);
    progress.take(hop);
    if (hop.fault != Fault::kNone || progress.weight >= format.wanted()) return {};
    position_bits |= progress.at;
  }
  return {divide_up(progress.at - largest, hops - 1), position_bits};
}

/// How finely a device wants a batch's streams cut.
struct CutPolicy {
  /// A stream of fewer bytes is one segment with no path.
  uint32_t least_size = 0;
  /// The hops of a segment, as far as its format allows: few enough to fill the device.
  uint32_t hops = 0;
  /// Whether one thread walks a long stream quickly, as a CPU's does.
  bool fast_threads = false;
};

/// Chooses the stream's segments and returns their number. A segment is a whole number of usual
/// hops, so that where all hops are alike it starts on one. Short segments end sooner, and long
/// ones take less work in all.
PQ_INLINE uint32_t cut_stream(PageStream& stream, const CutPolicy& policy) {
  // Each long hop waits for memory, so a GPU's segment gets few of them. A CPU needs few segments.
  const uint32_t long_hops = policy.fast_threads ? 384 : 24;
  constexpr uint32_t kWindow = 128;
  // A strict guess takes no string that is this many times shorter than the usual one.
  constexpr uint32_t kStrictRatio = 5;
  // Only a walk that is far longer than its segment costs as much as exact anchors do.
  constexpr uint32_t kShortHopLimit = 512;
  // A search for a long item takes about as long as a hop for every so many of its bytes.
  constexpr uint32_t kLongSearch = 32 << 10;
  constexpr uint32_t kBytesPerHop = 160;
  uint32_t segments = 0;
  visit_format(stream, nullptr, [&](const auto& format) {
    segments = 1;
    const HopSample sample = stream.size > policy.least_size ? sample_hops(format) : HopSample{};
    const uint32_t hop = sample.size;
    if (hop == 0) return;
    if (stream.kind == StreamKind::kStrings) {
      stream.least_hop = max_of(hop, stream.size / stream.wanted) / kStrictRatio + 1;
      stream.alignment = sample.position_bits % 4 == 0 ? 4 : 1;
    }
    Cut<uint32_t>& cut = stream.cut;
    cut.wide_search = hop > format.kLongestShortHop;
    cut.window = hop <= kWindow / 4 ? kWindow : 0;
    const uint32_t hops = format.likely_hops(hop);
    const uint32_t usual =
        cut.wide_search
            ? long_hops
            : min_of(max_of(policy.hops * format.kGuessCost, format.kLeastHopsPerSegment),
                     format.kMostHopsPerSegment);
    // The first hops may be much shorter than the rest, or much longer.
    const uint32_t own = min_of(max_of(usual, format.least_segment_size() / hop), hops);
    cut.path_blocks =
        min_of(own, usual) * (cut.wide_search && !policy.fast_threads ? 4 : 2) / kPathBlock + 2;
    const bool not_worth_search =
        hop > kLongSearch && uint64_t{hop} * hop / kBytesPerHop > stream.size;
    const bool whole = own + own / 2 >= hops || not_worth_search;
    if (!whole || !policy.fast_threads) {
      const uint32_t least = cut.wide_search ? format.kLongHopLimit : kShortHopLimit;
      const uint32_t own_limit = min_of(own, 256U) * (policy.fast_threads ? 4 : 8);
      cut.most_hops = max_of(least, not_worth_search ? 2 * hops : own_limit);
    }
    if (whole) return;
    cut.segment_size = own * hop;
    cut.search_size = static_cast<uint32_t>(min_of(uint64_t{own} * hop, hop * uint64_t{4} + 32));
    segments = (hops + own / 2) / own;
  });
  return segments;
}

}  // namespace parquetry
