// Pages' streams as chains, whatever their kind.
#pragma once

#include "index/delta_chain.hpp"
#include "index/run_chain.hpp"
#include "index/string_chain.hpp"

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
  static constexpr const char* kWalkName = "index: walk";
  static constexpr const char* kStitchName = "index: stitch";
  static constexpr const char* kEmitName = "index: emit";

  PageStream* streams = nullptr;
  uint32_t* tables = nullptr;

  [[nodiscard]] PQ_INLINE Cut<uint32_t> cut(uint32_t chain) const { return streams[chain].cut; }

  template <class Work>
  PQ_INLINE void visit(uint32_t chain, Work work) const {
    visit_format(streams[chain], tables, work);
  }
};

/// The usual size of a hop, judged by the first few but the largest; 0 if the chain ends there.
template <class Format>
PQ_INLINE uint32_t sample_hop_size(const Format& format) {
  constexpr uint32_t kSampled = 5;
  Progress<uint32_t> progress;
  uint32_t largest = 0;
  for (uint32_t hops = 0; hops < kSampled; ++hops) {
    const Hop<uint32_t> hop = format.hop(progress.at);
    largest = greater(largest, hop.next - progress.at);
    progress.take(hop);
    if (hop.fault != Fault::kNone || progress.weight >= format.wanted()) return 0;
  }
  return (progress.at - largest) / (kSampled - 1);
}

/// Chooses the stream's segments, none under `least_size` bytes, and returns their number. A
/// segment is a whole number of usual hops, so that where all hops are alike it starts on one.
PQ_INLINE uint32_t cut_stream(PageStream& stream, uint32_t least_size) {
  uint32_t segments = 0;
  visit_format(stream, nullptr, [&](const auto& format) {
    segments = 1;
    const uint64_t hop = stream.size > 2 * least_size ? sample_hop_size(format) : 0;
    if (hop == 0) return;
    uint64_t extent = stream.size;
    uint64_t least = least_size;
    if (stream.kind == StreamKind::kDeltas) {
      // What follows the deltas isn't worth a search.
      extent = lesser(extent, hop * (stream.wanted / (stream.miniblocks * stream.miniblock_size)));
    } else if (stream.kind == StreamKind::kRuns) {
      // The first runs may be much shorter than the rest.
      least = greater(least, uint64_t{stream.size / divide_up(stream.wanted, 512U)});
    } else {
      least = greater(least, uint64_t{lesser(stream.size / stream.wanted, 16U)} * 32);
    }
    const uint64_t size = greater(hop * format.kHopsPerSegment, round_up(least, hop));
    if (size * 3 / 2 > extent) return;
    stream.cut.segment_size = static_cast<uint32_t>(size);
    stream.cut.search_size = static_cast<uint32_t>(lesser(size, hop * 8 + 128));
    segments = static_cast<uint32_t>((extent + size / 2) / size);
  });
  return segments;
}

}  // namespace parquetry
