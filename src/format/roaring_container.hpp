// A part of a Roaring bitmap, where it lies in the portable format. Kernels read it too.
#pragma once

#include "base/lanes/bits.hpp"

namespace parquetry {

struct RoaringContainer {
  static constexpr uint32_t kPositions = 1 << 16;
  /// Its items are positions, words of 32 bits, or runs.
  enum Kind : uint8_t { kArray, kBitset, kRuns };

  /// They need not be aligned.
  const uint8_t* bytes = nullptr;
  /// The first of the kPositions that it covers.
  int64_t first = 0;
  uint32_t items = 0;
  uint32_t cardinality = 0;
  Kind kind = kArray;

  [[nodiscard]] PQ_INLINE size_t size() const { return size_t{items} * (kind == kArray ? 2 : 4); }

  /// Calls take(position, bits) with an item's members from `begin` up to `end`, 32 positions at a
  /// time, in order. Bit 0 stands for `position`.
  template <class Take>
  PQ_INLINE void visit(uint32_t item, int64_t begin, int64_t end, Take take) const {
    const uint32_t head = half(kind == kArray ? item : 2 * item);
    const uint32_t tail = kind == kArray ? 0 : half(2 * item + 1);
    const int64_t start = first + (kind == kBitset ? item * 32 : head);
    const int64_t stop = min_of(start + (kind == kBitset ? 32 : tail + 1), end);
    for (int64_t position = max_of(start, begin); position < stop; position += 32) {
      const uint32_t bits = (kind == kBitset ? (head | tail << 16) >> (position - start) : ~0U) &
                            low_bits(static_cast<uint32_t>(min_of<int64_t>(stop - position, 32)));
      if (bits != 0) take(position, bits);
    }
  }

 private:
  [[nodiscard]] PQ_INLINE uint32_t half(size_t index) const {
    return bytes[2 * index] | uint32_t{bytes[2 * index + 1]} << 8;
  }
};

}  // namespace parquetry
