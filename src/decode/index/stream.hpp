// One of a page's encoded streams, with the index that lets a tile start in the middle of it.
#pragma once

#include "base/lanes/loads.hpp"
#include "decode/index/chain.hpp"

namespace parquetry {

enum class StreamKind : uint8_t {
  /// Nothing to index. As levels: every one is the highest.
  kAbsent,
  /// Bit-packed from each byte's low end, with no header: PLAIN booleans.
  kBits,
  /// Bit-packed from each byte's high end: legacy BIT_PACKED levels.
  kReversedBits,
  kRuns,
  kStrings,
  kDeltas,
};

struct PageStream {
  const uint8_t* bytes = nullptr;
  /// Its kind's records, and after them one for the end.
  const uint32_t* table = nullptr;
  uint32_t size = 0;
  uint32_t wanted = 0;

  uint32_t items = 0;
  /// How many values can be decoded. Asking for more is `fault`.
  uint32_t available = 0;
  /// Where the indexed bytes end.
  uint32_t end = 0;
  StreamKind kind = StreamKind::kAbsent;
  Fault fault = Fault::kShortValues;
  uint8_t bit_width = 0;

  Cut<uint32_t> cut;

  // For kStrings: what a strict guess asks of an item.
  uint32_t least_hop = 0;
  uint32_t alignment = 1;

  // For kDeltas.
  uint32_t miniblocks = 0;
  uint32_t miniblock_size = 0;
  uint64_t first_value = 0;
};

/// What the chain formats of all streams share. See chain.hpp.
class StreamFormat {
 public:
  static constexpr uint32_t kSearchBytes = 1;
  static constexpr bool kGuessedByThread = true;
  /// The hops after which a walk over long items gives up.
  static constexpr uint32_t kLongHopLimit = 256;
  static constexpr bool kUnitHops = false;
  /// Segments are this many times as long, where a guess takes many tries.
  static constexpr uint32_t kGuessCost = 1;

  PQ_INLINE StreamFormat(PageStream& stream, uint32_t* tables)
      : stream_(&stream),
        tables_(tables),
        bytes_(stream.bytes),
        size_(stream.size),
        wanted_(stream.wanted) {}

  [[nodiscard]] PQ_INLINE const uint8_t* bytes() const { return bytes_; }
  [[nodiscard]] PQ_INLINE uint32_t size() const { return size_; }
  [[nodiscard]] PQ_INLINE uint32_t wanted() const { return wanted_; }
  static PQ_INLINE bool worth_trying(uint32_t /*at*/) { return true; }

  // For cut_stream(), with kLeastHopsPerSegment, kMostHopsPerSegment and kLongestShortHop: up to
  // that size one thread can search for an item.
  [[nodiscard]] PQ_INLINE uint32_t likely_hops(uint32_t hop_size) const { return size_ / hop_size; }
  static PQ_INLINE bool is_likely_hop(uint32_t /*size*/) { return true; }
  static PQ_INLINE uint32_t least_segment_size() { return 0; }

  static PQ_INLINE uint32_t next_candidate(uint32_t from, uint32_t to) {
    return from < to ? from : kNowhere<uint32_t>;
  }
  static PQ_INLINE bool plausible(const Hop<uint32_t>& /*before*/, const Hop<uint32_t>& /*hop*/) {
    return true;
  }

 protected:
  /// In words, keeping every table aligned to 16 bytes.
  template <class Record>
  static PQ_INLINE uint64_t room_for(uint64_t records) {
    return round_up(records * (sizeof(Record) / 4), uint64_t{4});
  }

  template <class Record>
  [[nodiscard]] PQ_INLINE Record* records(uint64_t table) const {
    return reinterpret_cast<Record*>(tables_ + table);
  }

  /// On a CPU each long hop would wait for memory. Later hops are mostly as long as this one.
  PQ_INLINE void look_hops_ahead([[maybe_unused]] uint32_t at,
                                 [[maybe_unused]] uint32_t next) const {
#ifndef __CUDA_ARCH__
    __builtin_prefetch(bytes_ + at + size_t{next - at} * 8);
#endif
  }

  PQ_INLINE void publish(uint64_t table, const Progress<uint32_t>& progress, Fault fault) const {
    stream_->table = tables_ + table;
    stream_->items = progress.items;
    stream_->available = min_of(progress.weight, wanted_);
    stream_->end = progress.at;
    if (fault != Fault::kNone) stream_->fault = fault;
  }

  PageStream* stream_;
  uint32_t* tables_;
  const uint8_t* bytes_;
  uint32_t size_;
  uint32_t wanted_;
};

/// Reads a ULEB128 number and moves `at` past it. False if it is cut off or too long.
PQ_INLINE bool read_varint(const uint8_t* bytes, uint32_t size, uint32_t& at, uint64_t& value) {
  value = 0;
  for (uint32_t shift = 0; shift < 64 && at < size; shift += 7) {
    const uint32_t byte = load(bytes + at++);
    value |= uint64_t{byte & 0x7f} << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

}  // namespace parquetry
