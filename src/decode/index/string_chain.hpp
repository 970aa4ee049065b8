// The length prefixes of PLAIN byte arrays. The table holds the position of each.
#pragma once

#include "decode/index/stream.hpp"

namespace parquetry {

inline constexpr uint32_t kLengthPrefixSize = 4;

class StringFormat : public StreamFormat {
 public:
  static constexpr uint32_t kProofHops = 4;
  static constexpr uint32_t kSearchBytes = 16;
  static constexpr uint32_t kLeastHopsPerSegment = 24;
  static constexpr uint32_t kMostHopsPerSegment = 128;
  /// A wrong length shows at once, so a search is cheap.
  static constexpr uint32_t kLongestShortHop = 64;
  static constexpr bool kUnitHops = true;

  PQ_INLINE StringFormat(PageStream& stream, uint32_t* tables) : StreamFormat(stream, tables) {}

  [[nodiscard]] PQ_INLINE Hop<uint32_t> hop(uint32_t at) const {
    if (size_ - at < kLengthPrefixSize) return {at, 0, 0, Fault::kShortValues};
    const uint32_t length = load_scattered<kLengthPrefixSize>(bytes_ + at).word[0];
    if (length > size_ - at - kLengthPrefixSize) return {at, 0, 0, Fault::kStringLength};
    look_ahead(at, length);
    return {at + kLengthPrefixSize + length, 1, 1, Fault::kNone, kLengthPrefixSize + length};
  }

  /// Zeros and small integers in binary values pass for lengths, and lead to more of the same. But
  /// they are seldom as large and as aligned as the true lengths.
  [[nodiscard]] PQ_INLINE StringFormat strict() const {
    StringFormat format = *this;
    format.least_hop_ = stream_->least_hop;
    format.unaligned_bits_ = stream_->alignment - 1;
    return format;
  }

  [[nodiscard]] PQ_INLINE bool plausible(const Hop<uint32_t>& /*before*/,
                                         const Hop<uint32_t>& hop) const {
    return hop.header >= least_hop_ && (hop.next & unaligned_bits_) == 0;
  }

  /// Where a length would fit a segment, as a longer string is never proved. In a huge page many
  /// random words would fit the stream, and each costs a wait for memory. The top bytes of four
  /// lengths are tested at once.
  [[nodiscard]] PQ_INLINE uint32_t next_candidate(uint32_t from, uint32_t to) const {
    const uint32_t most = min_of(size_, stream_->cut.segment_size);
    const uint32_t headroom = (0x7f - (most >> 24)) * 0x01010101;
    while (from < to) {
      const uint32_t tops = load_u32(bytes_ + from + 3);
      const uint32_t fitting = ~(((tops & 0x7f7f7f7f) + headroom) | tops) & 0x80808080;
      from += fitting == 0 ? 4 : lowest_bit(fitting) / 8;
      if (fitting == 0 || from >= to) continue;
      const uint32_t length = load_u32(bytes_ + from);
      if (length < min_of(size_ - from, most) && length + kLengthPrefixSize >= least_hop_ &&
          ((from | length) & unaligned_bits_) == 0) {
        return from;
      }
      ++from;
    }
    return kNowhere<uint32_t>;
  }

  /// Whether it is near the mean size, if there are no nulls.
  [[nodiscard]] PQ_INLINE bool is_likely_hop(uint32_t size) const {
    return size >= size_ / wanted_ / 3 && size / 3 <= size_ / wanted_;
  }

  [[nodiscard]] PQ_INLINE uint32_t least_segment_size() const {
    return min_of(size_ / wanted_, 16U) * kLeastHopsPerSegment;
  }

  [[nodiscard]] PQ_INLINE uint32_t known_items() const {
    return min_of(wanted_, size_ / kLengthPrefixSize);
  }

  static PQ_INLINE uint64_t table_size(uint32_t items) { return room_for<uint32_t>(items + 1ULL); }

  [[nodiscard]] PQ_INLINE uint32_t* positions(uint64_t table) const {
    return records<uint32_t>(table);
  }

  [[nodiscard]] PQ_INLINE Hop<uint32_t> emit(uint64_t table,
                                             const Progress<uint32_t>& progress) const {
    positions(table)[progress.items] = progress.at;
    return hop(progress.at);
  }

  PQ_INLINE void finish(uint64_t table, const Progress<uint32_t>& progress, Fault fault) const {
    positions(table)[progress.items] = progress.at;
    publish(table, progress, fault);
  }

 private:
  /// A CPU's own prefetcher doesn't follow hops that skip cache lines, and each would wait for
  /// memory. Beyond some hundreds of bytes, fetching all lines takes longer than that wait.
  PQ_INLINE void look_ahead([[maybe_unused]] uint32_t at, [[maybe_unused]] uint32_t length) const {
#ifndef __CUDA_ARCH__
    constexpr size_t kDistance = 2048;
    constexpr uint32_t kLine = 64;
    const uint8_t* ahead = bytes_ + kDistance + at;
    // The first line takes no test, which short strings of mixed lengths would mispredict.
    __builtin_prefetch(ahead);
    if (length >= kLine && length <= 768) prefetch_on_host(ahead + kLine, length + 1 - kLine);
#endif
  }

  uint32_t least_hop_ = 0;
  uint32_t unaligned_bits_ = 0;
};

}  // namespace parquetry
