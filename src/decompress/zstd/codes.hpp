// The format's fixed tables for the three codes of a sequence.
#pragma once

#include "decompress/zstd/fse.hpp"

namespace parquetry::zstd {

/// A code stands for `base` plus the next `bits` bits of the stream.
struct CodeRange {
  uint32_t base;
  uint32_t bits;
};

PQ_INLINE CodeRange literal_length_range(uint32_t code) {
  static constexpr CodeRange kMiddle[] = {{16, 1}, {18, 1}, {20, 1}, {22, 1}, {24, 2},
                                          {28, 2}, {32, 3}, {40, 3}, {48, 4}};
  if (code < 16) return {code, 0};
  if (code < 25) return kMiddle[code - 16];
  return {1U << (code - 19), code - 19};
}

PQ_INLINE CodeRange match_length_range(uint32_t code) {
  static constexpr CodeRange kMiddle[] = {{35, 1}, {37, 1}, {39, 1}, {41, 1}, {43, 2}, {47, 2},
                                          {51, 3}, {59, 3}, {67, 4}, {83, 4}, {99, 5}};
  if (code < 32) return {code + 3, 0};
  if (code < 43) return kMiddle[code - 32];
  return {(1U << (code - 36)) + 3, code - 36};
}

PQ_INLINE CodeRange offset_range(uint32_t code) { return {1U << code, code}; }

PQ_INLINE CodeRange code_range(uint32_t field, uint32_t code) {
  return field == kOffset          ? offset_range(code)
         : field == kLiteralLength ? literal_length_range(code)
                                   : match_length_range(code);
}

PQ_INLINE constexpr DistributionLimits field_limits(uint32_t field) {
  return field == kOffset          ? DistributionLimits{32, 8}
         : field == kLiteralLength ? DistributionLimits{36, 9}
                                   : DistributionLimits{53, 9};
}

PQ_INLINE const Distribution& predefined_distribution(uint32_t field) {
  static constexpr Distribution kPredefined[kFields] = {
      {{4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1,  1,  2,  2,
        2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1},
       36,
       6},
      {{1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1},
       29,
       5},
      {{1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,  1,  1,  1,  1,  1,  1, 1,
        1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1},
       53,
       6}};
  return kPredefined[field];
}

}  // namespace parquetry::zstd
