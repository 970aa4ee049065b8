// Checks that the strings of a result are UTF-8.
//
// Whoever writes a tile's strings notes whether any byte is beyond ASCII. Only such tiles are read
// again. Their strings are UTF-8 if their bytes are as a whole, and no string ends in a character.
#pragma once

#include "decode/values/byte_writer.hpp"
#include "decode/values/spans.hpp"

namespace parquetry {

/// Sets a top bit for each byte of `word` that can't come where it does. `before` is the four bytes
/// that precede it. Each test in it has a byte's answer in that byte's top bit.
PQ_INLINE uint32_t utf8_faults(uint32_t before, uint32_t word) {
  constexpr uint32_t kEach = 0x01010101;
  const auto at_least = [](uint32_t bytes, uint32_t bound) {
    return bytes + (0x80 - bound) * kEach;
  };
  const uint32_t back1 = word << 8 | before >> 24;
  const uint32_t back2 = word << 16 | before >> 16;
  const uint32_t back3 = word << 24 | before >> 8;
  // The byte before opens a character of at least this many bytes.
  const uint32_t of_two = back1 & back1 << 1;
  const uint32_t of_three = of_two & back1 << 2;
  const uint32_t of_four = of_three & back1 << 3;
  const uint32_t must_continue =
      of_two | (back2 & back2 << 1 & back2 << 2) | (back3 & back3 << 1 & back3 << 2 & back3 << 3);
  const uint32_t continues = word & ~(word << 1);

  // A code point's leading bits tell if it is overlong, a surrogate or beyond U+10FFFF.
  const uint32_t leading = (back1 & 0x0f * kEach) << 2 | (word >> 4 & 3 * kEach);
  const uint32_t bad_two = ~at_least(back1 & 0x1f * kEach, 2);
  const uint32_t bad_three =
      ~at_least(leading, 2) | (at_least(leading, 0x36) & ~at_least(leading, 0x38));
  const uint32_t bad_four = ~at_least(leading, 1) | at_least(leading, 0x11);
  return ((must_continue ^ continues) | (of_two & ~of_three & bad_two) |
          (of_three & ~of_four & bad_three) | (of_four & bad_four)) &
         kTopBits;
}

/// Bytes that no lane writes any more, seen as aligned blocks.
class Utf8Text {
 public:
  PQ_INLINE Utf8Text(const uint8_t* bytes, uint64_t size)
      : begin_(misalignment(bytes, kBlock)), end_(begin_ + size), base_(bytes - begin_) {}

  /// The blocks at either end, which hold other bytes too.
  [[nodiscard]] PQ_INLINE bool has_bad_end() const {
    constexpr uint32_t kFront = kFirstInner * kBlock / 4;
    return lanes::ballot([&](uint32_t lane) {
             if (lane >= kFront + kBlock / 4) return false;
             const uint64_t at =
                 lane < kFront ? lane * 4 : end_ / kBlock * kBlock + (lane - kFront) * 4;
             return utf8_faults(own_word(at - 4), own_word(at)) != 0;
           }) != 0;
  }

  /// The other blocks that lie in one span.
  [[nodiscard]] PQ_INLINE bool has_bad_block(uint64_t span) const {
    constexpr uint32_t kBlocks = kSpanBytes / kBlock;
    const uint64_t first = max_of<uint64_t>(span * kBlocks, kFirstInner);
    const uint64_t end = max_of(first, min_of((span + 1) * kBlocks, end_ / kBlock));
    const auto* blocks = reinterpret_cast<const Words<4>*>(base_) + first;
    if constexpr (!kGpuForms) {
      return has_bad_word(reinterpret_cast<const uint32_t*>(blocks), (end - first) * kBlock / 4);
    }
    uint32_t faults = 0;
    lanes::spread(static_cast<uint32_t>(end - first), [&](uint32_t index) {
      const Words<4> block = load(blocks + index);
      const uint32_t before = load(reinterpret_cast<const uint32_t*>(blocks + index) - 1);
      if (((before | all_bits(block)) & kTopBits) == 0) return;
      const Words<4> earlier{{before, block.word[0], block.word[1], block.word[2]}};
      for (uint32_t i = 0; i < 4; ++i) faults |= utf8_faults(earlier.word[i], block.word[i]);
    });
    return lanes::joined_any(faults != 0);
  }

  [[nodiscard]] PQ_INLINE bool continues_character(uint64_t index) const {
    return index < end_ - begin_ && (load(base_ + begin_ + index) & 0xc0) == 0x80;
  }

 private:
  static constexpr uint32_t kBlock = sizeof(Words<4>);
  /// The first block that is sure to have four of the text's bytes before it.
  static constexpr uint32_t kFirstInner = 2;

  /// For the host, in chunks that are long enough to vectorise.
  static bool has_bad_word(const uint32_t* words, size_t count) {
    constexpr size_t kChunk = 32;
    uint32_t faults = 0;
    const auto check = [&](size_t size) {
      for (size_t i = 0; i < size; ++i) faults |= utf8_faults(load(words + i - 1), load(words + i));
    };
    for (; count >= kChunk; count -= kChunk, words += kChunk) {
      prefetch_on_host(words + 16 * kChunk, kChunk * 4);
      uint32_t bits = 0;
      for (size_t i = 0; i < kChunk; ++i) bits |= load(words + i);
      if (((bits | load(words - 1)) & kTopBits) != 0) check(kChunk);
    }
    check(count);
    return faults != 0;
  }

  /// With zeros for the bytes outside the text.
  [[nodiscard]] PQ_INLINE uint32_t own_word(uint64_t at) const {
    uint32_t word = 0;
    for (uint32_t i = 0; i < 4; ++i) {
      if (at + i >= begin_ && at + i < end_) word |= uint32_t{load(base_ + at + i)} << i * 8;
    }
    return word;
  }

  uint64_t begin_;
  uint64_t end_;
  const uint8_t* base_;
};

/// For each work item, and then for each extra span of characters.
struct CheckUtf8 {
  static constexpr const char* kName = "values: check UTF-8";
  struct Shared {};
  /// Most warps have nothing to do, and starting thread blocks then takes the time.
  static constexpr uint32_t kThreads = 256;
  static constexpr uint32_t kResidentThreads = 1536;
  OutputBatch batch;

  PQ_INLINE void operator()(uint32_t item, Shared& /*shared*/) const {
    const Span span =
        item < batch.tile_count ? Span{item, 0} : extra_span(batch, item - batch.tile_count);
    if (!batch.outputs.is_beyond_ascii(span.work_item)) return;
    const OutputTile tile(batch, span.work_item);
    const Utf8Text text(tile.target().values + tile.first_byte(), tile.bytes());
    if (text.has_bad_block(span.index) ||
        (span.index == 0 && (text.has_bad_end() || splits_character(tile, text)))) {
      tile.fail(Fault::kNotUtf8);
    }
  }

 private:
  static PQ_INLINE bool splits_character(const OutputTile& tile, const Utf8Text& text) {
    const uint32_t level = tile.slot_level();
    const Offsets ends = tile.target().offsets.from(tile.before(level) + 1);
    const uint64_t first_byte = tile.first_byte();
    bool splits = false;
    lanes::spread(tile.selected(level), [&](uint32_t slot) {
      splits |= text.continues_character(ends[slot] - first_byte);
    });
    return lanes::joined_any(splits);
  }
};

}  // namespace parquetry
