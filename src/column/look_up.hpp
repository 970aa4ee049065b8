// Finds strings in a vocabulary.
#pragma once

#include "column/offsets.hpp"

namespace parquetry {

/// Distinct strings, in ascending order of their bytes, and a number for each. In device memory.
struct Vocabulary {
  const uint8_t* bytes = nullptr;
  const uint64_t* offsets = nullptr;
  const int64_t* ids = nullptr;
  uint64_t size = 0;
};

/// For each string.
struct LookUpStrings {
  static constexpr const char* kName = "categories: look up";
  Vocabulary vocabulary;
  Offsets offsets;
  const uint8_t* bytes;
  /// -1 where the vocabulary lacks the string.
  int64_t* ids;

  PQ_INLINE void operator()(uint32_t row) const {
    const uint8_t* text = bytes + offsets[row];
    const uint64_t size = offsets[row + 1] - offsets[row];
    uint64_t low = 0;
    uint64_t high = vocabulary.size;
    while (low < high) {
      const uint64_t middle = low + (high - low) / 2;
      const int64_t order = compare(text, size, middle);
      if (order == 0) {
        ids[row] = vocabulary.ids[middle];
        return;
      }
      if (order < 0) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    ids[row] = -1;
  }

  [[nodiscard]] PQ_INLINE int64_t compare(const uint8_t* text, uint64_t size,
                                          uint64_t entry) const {
    const uint8_t* other = vocabulary.bytes + vocabulary.offsets[entry];
    const uint64_t other_size = vocabulary.offsets[entry + 1] - vocabulary.offsets[entry];
    for (uint64_t i = 0; i < size && i < other_size; ++i) {
      if (text[i] != other[i]) return int64_t{text[i]} - other[i];
    }
    return static_cast<int64_t>(size - other_size);
  }
};

}  // namespace parquetry
