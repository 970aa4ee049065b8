#include "decode/values/expand.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <array>

namespace parquetry {
namespace {

/// Expands the slots of one word. Nulls come in no pattern, so it has no branch on them.
template <size_t kWidth>
const uint8_t* expand_word(const uint8_t* values, uint32_t valid, uint32_t count, uint8_t* slots) {
  static constexpr uint8_t kZeros[kWidth] = {};
  if (valid == ~0U) {
    std::memcpy(slots, values, 32 * kWidth);
    return values + 32 * kWidth;
  }
  for (size_t slot = 0; slot < count; ++slot, valid >>= 1) {
    const uint8_t* const choices[] = {kZeros, values};
    std::memcpy(slots + slot * kWidth, choices[valid & 1], kWidth);
    values += (valid & 1) * kWidth;
  }
  return values;
}

#ifdef __x86_64__

/// A shuffle moves eight parts, and a value has kParts of them. For each pattern of valid slots,
/// this has the part that each comes from, or -1.
template <uint32_t kParts>
constexpr auto kShuffles = [] {
  std::array<std::array<int8_t, 8>, 1U << 8 / kParts> shuffles{};
  for (uint32_t valid = 0; valid < shuffles.size(); ++valid) {
    int8_t next = 0;
    for (uint32_t part = 0; part < 8; ++part) {
      shuffles[valid][part] = (valid >> part / kParts & 1) != 0 ? next++ : int8_t{-1};
    }
  }
  return shuffles;
}();

/// Takes the first `words` of the map's words, which have 32 slots each.
template <size_t kWidth>
__attribute__((target("avx2,popcnt"))) const uint8_t* expand_with_avx2(const uint8_t* values,
                                                                       const NzMap& map,
                                                                       uint32_t words,
                                                                       uint8_t* slots) {
  constexpr uint32_t kParts = kWidth < 4 ? kWidth : kWidth / 4;
  constexpr uint32_t kSlots = 8 / kParts;
  for (uint32_t word = 0; word < words; ++word) {
    uint32_t valid = map.word(word).valid;
    for (uint32_t done = 0; done < 32; done += kSlots, valid >>= kSlots, slots += kSlots * kWidth) {
      const uint32_t own = valid & low_bits(kSlots);
      const __m128i shuffle = _mm_loadu_si64(kShuffles<kParts>[own].data());
      if constexpr (kWidth < 4) {
        _mm_storeu_si64(slots, _mm_shuffle_epi8(_mm_loadu_si64(values), shuffle));
      } else {
        const __m256i places = _mm256_cvtepi8_epi32(shuffle);
        const __m256i moved = _mm256_permutevar8x32_epi32(
            _mm256_loadu_si256(reinterpret_cast<const __m256i*>(values)), places);
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(slots),
                            _mm256_andnot_si256(_mm256_srai_epi32(places, 31), moved));
      }
      values += count_bits(own) * kWidth;
    }
  }
  return values;
}

#endif

template <size_t kWidth>
void expand_words(const uint8_t* values, const NzMap& map, uint8_t* slots) {
  uint32_t word = 0;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    word = map.slots / 32;
    values = expand_with_avx2<kWidth>(values, map, word, slots);
  }
#endif
  for (; word < map.word_count(); ++word) {
    values = expand_word<kWidth>(values, map.word(word).valid, min_of(32U, map.slots - word * 32),
                                 slots + size_t{word} * 32 * kWidth);
  }
}

}  // namespace

template <size_t kWidth>
void expand_values(const uint8_t* values, const NzMap& map, uint8_t* slots) {
  const size_t size = map.slots * kWidth;
  if (map.taken == map.slots) {
    std::memcpy(slots, values, size);
  } else {
    expand_words<kWidth>(values, map, slots);
  }
  prefetch_on_host(slots + size, size);  // Mostly the next tile's.
}

template void expand_values<1>(const uint8_t*, const NzMap&, uint8_t*);
template void expand_values<2>(const uint8_t*, const NzMap&, uint8_t*);
template void expand_values<4>(const uint8_t*, const NzMap&, uint8_t*);
template void expand_values<8>(const uint8_t*, const NzMap&, uint8_t*);
template void expand_values<16>(const uint8_t*, const NzMap&, uint8_t*);

}  // namespace parquetry
