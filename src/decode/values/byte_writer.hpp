// Writes strings one after another.
//
// A source gives a string's bytes as source.pieces(handle, from, count, take), which calls
// take(offset, bytes, size) for each contiguous part of the range, the one at offset 0 last.
// source.shared_prefix(handle) is how many bytes a string shares with that of the handle before.
#pragma once

#include <type_traits>

#include "base/lanes/move_bytes.hpp"
#include "base/lanes/search.hpp"

namespace parquetry {

/// How far ahead strings that lie in order are prefetched. A prefetch never faults.
inline constexpr uint32_t kLookAhead = 1 << 10;

/// Part of a string.
struct Slice {
  uint32_t handle;
  uint32_t from;
  uint32_t count;
  /// Where it goes, after the slices of lower lanes.
  uint32_t offset;
};

using Slices = lanes::PerLane<Slice>;

/// The bits that are set in any word that a lane wrote. They tell whether all was ASCII.
using WrittenBits = uint32_t;
inline constexpr uint32_t kTopBits = 0x80808080;

/// For the host, where what was just written is in the cache. It takes four parts side by side, as
/// each step of one would wait for the step before.
PQ_INLINE WrittenBits all_bits(const uint8_t* begin, const uint8_t* end) {
  const size_t part = (end - begin) / 128 * 32;
  uint8_t bits = 0;
  for (size_t i = 0; i < part; ++i) {
    bits |= (begin[i] | begin[i + part]) | (begin[i + 2 * part] | begin[i + 3 * part]);
  }
  for (begin += 4 * part; begin != end; ++begin) bits |= *begin;
  return bits;
}

/// All lanes copy one range.
PQ_INLINE WrittenBits copy_bytes(uint8_t* target, const uint8_t* source, uint32_t size) {
  if constexpr (!kGpuForms) {
    memcpy(target, source, size);
    return all_bits(target, target + size);
  }
  WrittenBits bits = 0;
  lanes::each([&](uint32_t lane) {
    bits |= move_bytes<lanes::kCount, 4>(in_device_memory(target), source, size, lane);
  });
  return bits;
}

/// Each lane lays a short slice into shared memory, from where whole lines go out. Longer slices
/// are first cut into even parts.
class StagedWriter {
  /// An odd number of words, so that the parts of a long slice start in different memory banks.
  static constexpr uint32_t kPart = 60;
  static constexpr uint32_t kFlushAt = 1024;
  static constexpr uint32_t kBlocks = (kFlushAt + kPart * lanes::kCount) / 16 + 1;

 public:
  struct Shared {
    Words<4> blocks[kBlocks];
  };

  PQ_INLINE StagedWriter(uint8_t* target, uint32_t /*size*/, Shared& shared)
      : shared_(shared),
        foreign_(misalignment(target, 16)),
        filled_(foreign_),
        target_(target - foreign_) {}

  /// The slices hold `size` bytes in all.
  template <class Source>
  PQ_INLINE void append(const Source& source, const Slices& slices, uint32_t size) {
    if (lanes::ballot([&](uint32_t lane) { return slices[lane].count > kPart; }) == 0) {
      return stage(source, slices, size);
    }
    auto first_parts =
        lanes::per_lane([&](uint32_t lane) { return divide_up(slices[lane].count, kPart); });
    const uint32_t part_count = lanes::exclusive_sum(first_parts);
    uint32_t staged = 0;
    for (uint32_t done = 0; done < part_count; done += lanes::kCount) {
      const Slices parts = cut_parts(slices, first_parts, done, part_count, staged);
      const uint32_t added = lanes::sum([&](uint32_t lane) { return parts[lane].count; });
      stage(source, parts, added);
      staged += added;
    }
  }

  PQ_INLINE WrittenBits finish() {
    flush();
    lanes::each([&](uint32_t lane) {
      if (lane >= foreign_ && lane < filled_) write_byte(lane);
    });
    lanes::sync();
    return bits_;
  }

 private:
  [[nodiscard]] PQ_INLINE uint8_t* bytes() const {
    return reinterpret_cast<uint8_t*>(shared_.blocks);
  }

  /// Lane i gets part `done` + i.
  static PQ_INLINE Slices cut_parts(const Slices& slices,
                                    const lanes::PerLane<uint32_t>& first_parts, uint32_t done,
                                    uint32_t part_count, uint32_t staged) {
    const auto owners =
        lanes::last_lane_at_most(first_parts, [&](uint32_t lane) { return done + lane; });
    const auto of_owner = [&](auto field) {
      return lanes::from_lanes(lanes::per_lane(field), [&](uint32_t lane) { return owners[lane]; });
    };
    const auto first = of_owner([&](uint32_t lane) { return first_parts[lane]; });
    const auto handle = of_owner([&](uint32_t lane) { return slices[lane].handle; });
    const auto from = of_owner([&](uint32_t lane) { return slices[lane].from; });
    const auto count = of_owner([&](uint32_t lane) { return slices[lane].count; });
    const auto offset = of_owner([&](uint32_t lane) { return slices[lane].offset; });
    return lanes::per_lane([&](uint32_t lane) {
      const uint32_t skipped = (done + lane - first[lane]) * kPart;
      const uint32_t own = done + lane < part_count ? min_of(kPart, count[lane] - skipped) : 0;
      return Slice{handle[lane], from[lane] + skipped, own, offset[lane] + skipped - staged};
    });
  }

  /// A word belongs to the piece that holds its first byte, and is stored whole. The other pieces
  /// in it then store their bytes over it.
  template <class Source>
  PQ_INLINE void stage(const Source& source, const Slices& slices, uint32_t size) {
    lanes::PerLane<uint32_t> first_words;
    lanes::each([&](uint32_t lane) {
      const Slice& slice = slices[lane];
      const uint8_t* lead = nullptr;
      uint32_t lead_size = 0;
      source.pieces(slice.handle, slice.from, slice.count,
                    [&](uint32_t, const uint8_t* piece, uint32_t count) {
                      lead = piece;
                      lead_size = count;
                    });
      if (Source::kInOrder && lead_size != 0) prefetch(lead + kLookAhead);
      first_words[lane] = store_words(filled_ + slice.offset, lead, lead_size);
    });
    lanes::sync();
    lanes::each([&](uint32_t lane) {
      const Slice& slice = slices[lane];
      const uint32_t place = filled_ + slice.offset;
      source.pieces(slice.handle, slice.from, slice.count,
                    [&](uint32_t offset, const uint8_t* piece, uint32_t count) {
                      if (offset == 0) return store_first_bytes(place, first_words[lane], count);
                      for (uint32_t i = 0; i < count; ++i)
                        bytes()[place + offset + i] = load(piece + i);
                    });
    });
    filled_ += size;
    if (filled_ >= kFlushAt) flush();
  }

  /// Stores the words that start within the piece, and returns the one in which it starts.
  [[nodiscard]] PQ_INLINE uint32_t store_words(uint32_t place, const uint8_t* piece,
                                               uint32_t size) const {
    constexpr int32_t kBatch = 3;
    if (size == 0) return 0;
    const uint32_t early = place % 4;
    const auto words = static_cast<int32_t>(divide_up(early + size, 4U));
    const int32_t first_own = early == 0 ? 0 : 1;
    uint32_t* target = reinterpret_cast<uint32_t*>(shared_.blocks) + place / 4;
    const uint32_t skew = misalignment(piece - early, 16);
    const auto* block = reinterpret_cast<const Words<4>*>(piece - early - skew);
    uint32_t low = 0;
    uint32_t first_word = 0;
    PQ_NO_UNROLL
    for (auto word = -1 - static_cast<int32_t>(skew / 4); word < words; word += 4 * kBatch) {
      Words<4> loaded[kBatch] = {};
      PQ_UNROLL
      for (int32_t i = 0; i < kBatch; ++i) {
        if (word + 4 * i < words) loaded[i] = load(block + i);
      }
      block += kBatch;
      PQ_UNROLL
      for (int32_t i = 0; i < 4 * kBatch; ++i) {
        const uint32_t high = loaded[i / 4].word[i % 4];
        const uint32_t joined = funnel(low, high, skew * 8);
        if (i <= 4 && word == -i) first_word = joined;
        if ((i > 4 || i >= first_own - word) && i < words - word) target[word + i] = joined;
        low = high;
      }
    }
    return first_word;
  }

  PQ_INLINE void store_first_bytes(uint32_t place, uint32_t word, uint32_t size) const {
    const uint32_t early = place % 4;
    PQ_UNROLL
    for (uint32_t i = 1; i < 4; ++i) {
      if (early != 0 && i - early < min_of(size, 4U))
        bytes()[place - early + i] = static_cast<uint8_t>(word >> i * 8);
    }
  }

  PQ_INLINE void write_byte(uint32_t place) { bits_ |= target_[place] = bytes()[place]; }

  /// Writes the whole blocks, and keeps the rest.
  PQ_INLINE void flush() {
    const uint32_t blocks = filled_ / 16;
    lanes::sync();
    if (blocks == 0) return;
    lanes::spread(blocks, [&](uint32_t block) {
      if (block == 0 && foreign_ != 0) return;
      const Words<4> words = shared_.blocks[block];
      in_device_memory(reinterpret_cast<Words<4>*>(target_))[block] = words;
      bits_ |= all_bits(words);
    });
    if (foreign_ != 0) lanes::spread(16 - foreign_, [&](uint32_t i) { write_byte(foreign_ + i); });
    lanes::sync();
    lanes::once([&] { shared_.blocks[0] = shared_.blocks[blocks]; });
    lanes::sync();
    target_ += blocks * 16;
    filled_ %= 16;
    foreign_ = 0;
  }

  Shared& shared_;
  /// The bytes of the first block that are another writer's.
  uint32_t foreign_;
  uint32_t filled_;
  uint8_t* target_;
  WrittenBits bits_ = 0;
};

/// For the host. A copy of fixed size has no branches, so it may write as much as there is `room`
/// for; the next string overwrites that.
template <class Source>
void copy_pieces(const Source& source, const Slice& slice, uint8_t* target, size_t room) {
  const auto copy = [&](uint32_t offset, const uint8_t* piece, uint32_t count) {
    if (offset + count == slice.count && count <= kSlackAfter && room - offset >= kSlackAfter)
        [[likely]] {
      memcpy(target + offset, piece, kSlackAfter);
    } else {
      memcpy(target + offset, piece, count);
    }
  };
  source.pieces(slice.handle, slice.from, slice.count, copy);
}

/// Copies each piece to its place, which suits a CPU.
class DirectWriter {
 public:
  struct Shared {};

  DirectWriter(uint8_t* target, uint32_t size, Shared& /*shared*/)
      : begin_(target), target_(target), end_(target + size) {}

  template <class Source>
  void append(const Source& source, const Slices& slices, uint32_t size) {
    for (const Slice& slice : slices.all) put(source, slice);
    target_ += size;
  }

  WrittenBits finish() { return all_bits(begin_, target_); }

 private:
  template <class Source>
  void put(const Source& source, const Slice& slice) {
    if (slice.count == 0) return;
    uint8_t* target = target_ + slice.offset;
    uint32_t copied = 0;
    if (source.shared_prefix(slice.handle) != 0 && slice.handle == last_.handle + 1 &&
        last_.from == 0 && last_.count != 0) {
      copied = min_of(source.shared_prefix(slice.handle), slice.count);
      memcpy(target, target - last_.count, copied);
    }
    target += copied;
    copy_pieces(source, {slice.handle, slice.from + copied, slice.count - copied}, target,
                end_ - target);
    last_ = slice;
  }

  uint8_t* begin_;
  uint8_t* target_;
  uint8_t* end_;
  Slice last_{};
};

using ByteWriter = std::conditional_t<kGpuForms, StagedWriter, DirectWriter>;

}  // namespace parquetry
