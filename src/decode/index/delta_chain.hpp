// The block headers of DELTA_BINARY_PACKED. The chain's weight is its deltas: one less than its
// values.
#pragma once

#include "decode/index/stream.hpp"

namespace parquetry {

struct alignas(16) Miniblock {
  uint64_t least_delta;
  uint32_t position;
  uint32_t bit_width;
};

PQ_INLINE Miniblock load_miniblock(const PageStream& stream, uint32_t index) {
  const Words<4> words = load(reinterpret_cast<const Words<4>*>(stream.table) + index);
  return {uint64_t{words.word[1]} << 32 | words.word[0], words.word[2], words.word[3]};
}

/// Reads the stream's header. After a bad one the stream has no values.
PQ_INLINE PageStream open_deltas(const uint8_t* bytes, uint32_t size) {
  PageStream stream{bytes};
  uint32_t at = 0;
  uint64_t block_size = 0;
  uint64_t miniblocks = 0;
  uint64_t count = 0;
  uint64_t first = 0;
  if (size == 0) return stream;
  if (!read_varint(bytes, size, at, block_size) || !read_varint(bytes, size, at, miniblocks) ||
      !read_varint(bytes, size, at, count) || !read_varint(bytes, size, at, first) ||
      count >> 31 != 0) {
    stream.fault = Fault::kDeltaHeader;
  } else if (block_size >> 32 != 0 || block_size == 0 || block_size % 32 != 0 || miniblocks == 0 ||
             miniblocks > block_size / 8 ||
             static_cast<uint32_t>(block_size / 8) % static_cast<uint32_t>(miniblocks) != 0) {
    stream.fault = Fault::kDeltaBlockSize;
  } else if (count != 0) {
    stream.kind = StreamKind::kDeltas;
    stream.bytes = bytes + at;
    stream.size = size - at;
    stream.wanted = static_cast<uint32_t>(count - 1);
    stream.miniblocks = static_cast<uint32_t>(miniblocks);
    stream.miniblock_size = static_cast<uint32_t>(block_size) / stream.miniblocks;
    stream.first_value = unzigzag(first);
  }
  return stream;
}

/// Whether the whole stream is indexed, so that what follows it starts at its `end`.
PQ_INLINE bool deltas_complete(const PageStream& stream) {
  return stream.available == stream.wanted + 1;
}

class DeltaFormat : public StreamFormat {
 public:
  static constexpr uint32_t kProofHops = 3;
  static constexpr uint32_t kLeastHopsPerSegment = 24;
  static constexpr uint32_t kMostHopsPerSegment = 48;
  static constexpr uint32_t kLongestShortHop = 12;

  PQ_INLINE DeltaFormat(PageStream& stream, uint32_t* tables)
      : StreamFormat(stream, tables),
        miniblocks_(stream.miniblocks),
        miniblock_size_(stream.miniblock_size) {}

  /// Only emit() knows which block is the last, whose unused miniblocks have no bytes. That block
  /// may fail here, so table_size() leaves room for it.
  [[nodiscard]] PQ_INLINE Hop<uint32_t> hop(uint32_t at) const {
    // Most writers put four miniblocks in a block, whose header then takes one round of loads.
    uint32_t words[2];
    load_words(bytes_ + at, words);
    const uint32_t ends = ~words[0] & 0x808080;
    if (miniblocks_ == 4 && ends != 0 && miniblock_size_ <= min_of(wanted_ / 4, 1U << 16)) {
      const uint32_t least_bits = lowest_bit(ends) + 1;
      const uint32_t widths = funnel(words[0], words[1], least_bits);
      const uint32_t pairs = (widths & 0xff00ff) + (widths >> 8 & 0xff00ff);
      const uint32_t bits = (pairs & 0xffff) + (pairs >> 16);
      const uint32_t next = at + least_bits / 8 + 4 + bits * (miniblock_size_ / 8);
      if (!over_64(widths) && next <= size_) {
        return {next, 4, 4 * miniblock_size_, Fault::kNone, widths >> 24};
      }
    }
    return parse(at, wanted_, [](uint32_t, const Miniblock&) {});
  }

  /// Where the bytes after a number could be bit widths. A long number counts only in a stream
  /// that starts with one.
  [[nodiscard]] PQ_INLINE uint32_t next_candidate(uint32_t from, uint32_t to) const {
    for (; from < to; ++from) {
      uint32_t words[2];
      load_words(bytes_ + from, words);
      const uint32_t ends = ~words[0] & 0x808080;
      if (miniblocks_ < 4 || (ends == 0 && (load_u32(bytes_) & 0x808080) == 0x808080)) return from;
      if (ends != 0 && !over_64(funnel(words[0], words[1], lowest_bit(ends) + 1))) return from;
    }
    return kNowhere<uint32_t>;
  }

  /// A block's miniblocks seldom differ by much, while packed bits read as widths do.
  static PQ_INLINE bool plausible(const Hop<uint32_t>& before, const Hop<uint32_t>& hop) {
    constexpr uint32_t kLeeway = 4;
    return before.items == 0 || hop.header + kLeeway - before.header <= 2 * kLeeway;
  }

  [[nodiscard]] PQ_INLINE bool worth_trying(uint32_t /*at*/) const { return miniblocks_ <= 32; }

  /// The last segment takes all that `hop_size` falls short by. So a long stream gets segments to
  /// spare, though characters that follow the deltas are not worth a search.
  [[nodiscard]] PQ_INLINE uint32_t likely_hops(uint32_t hop_size) const {
    constexpr uint32_t kManyBlocks = 512;
    const uint32_t blocks = wanted_ / (miniblocks_ * miniblock_size_);
    const uint32_t to_end = size_ / hop_size;
    return to_end <= 2 * blocks || blocks > kManyBlocks ? min_of(to_end, 2 * blocks) : blocks;
  }

  [[nodiscard]] PQ_INLINE uint32_t known_items() const {
    return min_of(wanted_ / miniblock_size_ + 1, size_);
  }

  [[nodiscard]] PQ_INLINE uint64_t table_size(uint32_t items) const {
    return room_for<Miniblock>(min_of(uint64_t{items} + miniblocks_, uint64_t{known_items()}));
  }

  [[nodiscard]] PQ_INLINE Hop<uint32_t> emit(uint64_t table,
                                             const Progress<uint32_t>& progress) const {
    Miniblock* block = records<Miniblock>(table) + progress.items;
    return parse(progress.at, wanted_ - progress.weight,
                 [&](uint32_t index, const Miniblock& miniblock) { block[index] = miniblock; });
  }

  PQ_INLINE void finish(uint64_t table, const Progress<uint32_t>& progress, Fault fault) const {
    publish(table, progress, fault);
    ++stream_->available;
  }

 private:
  /// Whether any of four bytes is.
  static PQ_INLINE bool over_64(uint32_t bytes) {
    return ((((bytes & 0x7f7f7f7f) + 0x3f3f3f3f) | bytes) & 0x80808080) != 0;
  }

  template <class Found>
  PQ_INLINE Hop<uint32_t> parse(uint32_t at, uint32_t deltas, Found found) const {
    Hop<uint32_t> hop{at, 0, 0, Fault::kShortValues};
    uint64_t least = 0;
    if (!read_varint(bytes_, size_, at, least) || miniblocks_ > size_ - at) return hop;
    hop.next = at + miniblocks_;
    hop.fault = Fault::kNone;
    while (hop.items < miniblocks_ && hop.weight < deltas && hop.fault == Fault::kNone) {
      const uint32_t width = load(bytes_ + at + hop.items);
      const uint64_t bytes = uint64_t{miniblock_size_ / 8} * width;
      if (width > 64 || bytes >> 32 != 0) {
        hop.fault = width > 64 ? Fault::kDeltaWidth : Fault::kDeltaMiniblockSize;
        break;
      }
      found(hop.items++, {static_cast<uint64_t>(unzigzag(least)), hop.next, width});
      uint32_t values = min_of(miniblock_size_, deltas - hop.weight);
      const uint32_t left = size_ - hop.next;
      // A last miniblock may lack its padding.
      if (bytes > left && uint64_t{values} * width > uint64_t{left} * 8) {
        values = left / width * 8 + left % width * 8 / width;
        hop.fault = Fault::kShortValues;
      }
      hop.weight += values;
      hop.next += min_of(static_cast<uint32_t>(bytes), left);
      hop.header = width;
    }
    look_hops_ahead(at, hop.next);
    return hop;
  }

  uint32_t miniblocks_;
  uint32_t miniblock_size_;
};

}  // namespace parquetry
