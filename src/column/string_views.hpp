// Arrow's views of strings: each string's size, and its bytes or their place.
#pragma once

#include "column/array.hpp"
#include "column/offsets.hpp"

namespace parquetry {

/// Queues replacing the offsets of a string array by views, which only its export understands. It
/// does nothing if the bytes are more than a view can address. The caller must hold the offsets
/// until the device has finished.
void make_views(Device& device, Array& strings);

/// For each kRows strings.
struct MakeViews {
  static constexpr const char* kName = "string views";
  static constexpr uint32_t kRows = 1024;
  struct Shared {};
  Offsets offsets;
  const uint8_t* bytes;
  uint32_t byte_count;
  uint64_t rows;
  Words<4>* views;

  PQ_INLINE void operator()(uint32_t item, Shared& /*shared*/) const {
    const uint64_t first = uint64_t{item} * kRows;
    const MakeViews own = *this;
    lanes::spread(static_cast<uint32_t>(min_of<uint64_t>(rows - first, kRows)),
                  [&](uint32_t row) { own.views[first + row] = own.view(first + row); });
  }

 private:
  static constexpr uint32_t kMostInline = 12;

  [[nodiscard]] PQ_INLINE Words<4> view(uint64_t row) const {
    const auto start = static_cast<uint32_t>(offsets[row]);
    const auto size = static_cast<uint32_t>(offsets[row + 1]) - start;
    uint32_t words[3] = {};
    if (byte_count - start >= sizeof(Words<4>)) {
      load_words(bytes + start, words);
    } else {
      PQ_UNROLL
      for (uint32_t i = 0; i < kMostInline; ++i) {
        if (i < size) words[i / 4] |= uint32_t{load(bytes + start + i)} << i % 4 * 8;
      }
    }
    if (size > kMostInline) return {{size, words[0], 0, start}};
    const auto padded = [&](uint32_t i) {
      return words[i] & low_bits((size - min_of(size, 4 * i)) * 8);
    };
    return {{size, padded(0), padded(1), padded(2)}};
  }
};

}  // namespace parquetry
