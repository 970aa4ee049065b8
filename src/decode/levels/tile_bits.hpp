// A tile's bits as a whole, on the host. A loop over one word's set bits ends where a CPU can't
// foresee, so these take a step on all words at once, which vectorises.
#pragma once

#include <array>

#include "decode/levels/planes.hpp"

namespace parquetry {

/// The clear bits of each word that have a set one above them.
PQ_INLINE LaneWords gaps_in(const LaneWords& words) {
  return lanes::per_lane([&](uint32_t lane) {
    uint32_t spread = words[lane];
    for (uint32_t step = 1; step < 32; step *= 2) spread |= spread >> step;
    return spread & ~words[lane];
  });
}

/// compress_bits() for each word.
PQ_INLINE LaneWords compress_words(const LaneWords& words, const LaneWords& keep) {
  if constexpr (kGpuForms) {
    return lanes::per_lane([&](uint32_t lane) { return compress_bits(words[lane], keep[lane]); });
  } else {
    LaneWords bits = words & keep;
    for (LaneWords gaps = gaps_in(keep); any_set(gaps);) {
      lanes::each([&](uint32_t lane) {
        const uint32_t below = (gaps[lane] - 1) & ~gaps[lane];
        bits[lane] = (bits[lane] & below) | (bits[lane] >> 1 & ~below);
        gaps[lane] = (gaps[lane] & (gaps[lane] - 1)) >> 1;
      });
    }
    return bits;
  }
}

/// deposit_bits() for each word.
inline void deposit_words(LaneWords& bits, const LaneWords& places) {
  for (LaneWords gaps = gaps_in(places); any_set(gaps);) {
    lanes::each([&](uint32_t lane) {
      const uint32_t below = (gaps[lane] - 1) & ~gaps[lane];
      bits[lane] = (bits[lane] & below) | (bits[lane] & ~below) << 1;
      gaps[lane] &= gaps[lane] - 1;
    });
  }
  bits = bits & places;
}

/// Keeps the bits that `keep` names, moved together across the words, and returns their number.
inline uint32_t compress_tile(LaneWords& bits, const LaneWords& keep) {
  if (!any_set(keep & ~bits)) {
    const uint32_t count = lanes::sum([&](uint32_t lane) { return count_bits(keep[lane]); });
    bits = first_bits(count);
    return count;
  }
  bits = compress_words(bits, keep);
  uint32_t joined[lanes::kCount + 1] = {};
  uint64_t pending = 0;
  uint32_t count = 0;
  for (uint32_t lane = 0; lane < lanes::kCount; ++lane) {
    const uint32_t own = count_bits(keep[lane]);
    pending |= uint64_t{bits[lane]} << count % 32;
    joined[count / 32] = static_cast<uint32_t>(pending);
    pending >>= (count % 32 + own) & 32;
    count += own;
  }
  joined[count / 32] = static_cast<uint32_t>(pending);
  lanes::each([&](uint32_t lane) { bits[lane] = joined[lane]; });
  return count;
}

/// For each byte: the positions of its set bits, in 16 bits each, four to a word.
inline constexpr auto kBitPositions = [] {
  std::array<std::array<uint64_t, 2>, 256> positions{};
  for (uint32_t byte = 0; byte < positions.size(); ++byte) {
    for (uint64_t bit = 0, rank = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1) == 0) continue;
      positions[byte][rank / 4] |= bit << rank % 4 * 16;
      ++rank;
    }
  }
  return positions;
}();

/// Writes `first` plus the position of each set bit, and up to 8 more numbers after them.
inline void list_bits(uint32_t bits, uint32_t first, uint16_t* positions) {
  constexpr uint64_t kEach = 0x0001000100010001;
  for (uint32_t bit = 0; bit < 32; bit += 8) {
    const uint32_t byte = bits >> bit & 0xff;
    const uint64_t base = (first + bit) * kEach;
    const uint64_t own[] = {kBitPositions[byte][0] + base, kBitPositions[byte][1] + base};
    std::memcpy(positions, own, sizeof(own));
    positions += count_bits(byte);
  }
}

/// Lays the `count` bits from `place` on into a bitmap that started with all bits clear, or their
/// inverse into one that started with all set. Only the words at either end are shared with other
/// tiles, and need an atomic.
template <bool kStartedSet>
void write_tile_bits(uint32_t* bitmap, uint64_t place, uint32_t count, const LaneWords& bits) {
  const uint32_t shift = place % 32;
  const uint32_t end = shift + count;
  uint32_t* const words = bitmap + place / 32;
  uint32_t padded[lanes::kCount + 2] = {};
  lanes::each([&](uint32_t lane) { padded[lane + 1] = bits[lane]; });
  const auto shifted = [&](size_t i) {
    return padded[i + 1] << shift | padded[i] >> 1 >> (31 - shift);
  };
  const auto share = [&](size_t i) {
    if (shifted(i) == 0) return;
    kStartedSet ? atomic_and(words + i, ~shifted(i)) : atomic_or(words + i, shifted(i));
  };
  if (shift != 0) share(0);
  if (end % 32 != 0) share(end / 32);
  for (size_t i = shift != 0 ? 1 : 0; i < end / 32; ++i)
    words[i] = kStartedSet ? ~shifted(i) : shifted(i);
}

}  // namespace parquetry
