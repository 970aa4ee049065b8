#include "decode/values/unpack.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/lanes/loads.hpp"

namespace parquetry {
namespace {

#ifdef __x86_64__
constexpr size_t kLookAhead = 2048;

template <bool kBounded>
__attribute__((target("avx2"))) bool unpack_with_avx2(const uint8_t* bytes, uint32_t width,
                                                      uint32_t groups, uint32_t* values,
                                                      uint32_t most) {
  const __m256i bit = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
                                         _mm256_set1_epi32(static_cast<int>(width)));
  const __m256i low_word = _mm256_srli_epi32(bit, 5);
  const __m256i high_word = _mm256_add_epi32(low_word, _mm256_set1_epi32(1));
  const __m256i down = _mm256_and_si256(bit, _mm256_set1_epi32(31));
  const __m256i up = _mm256_sub_epi32(_mm256_set1_epi32(32), down);
  const __m256i mask = _mm256_set1_epi32(static_cast<int>(low_bits(width)));
  const __m256i bound = _mm256_set1_epi32(static_cast<int>(most));
  __m256i excess = _mm256_setzero_si256();
  for (; groups != 0; --groups, bytes += width, values += kUnpackGroup) {
    __builtin_prefetch(bytes + kLookAhead);
    const __m256i words = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes));
    const __m256i low = _mm256_srlv_epi32(_mm256_permutevar8x32_epi32(words, low_word), down);
    const __m256i high = _mm256_sllv_epi32(_mm256_permutevar8x32_epi32(words, high_word), up);
    const __m256i found = _mm256_and_si256(_mm256_or_si256(low, high), mask);
    const __m256i kept = kBounded ? _mm256_min_epu32(found, bound) : found;
    excess = _mm256_or_si256(excess, _mm256_xor_si256(found, kept));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(values), kept);
  }
  return _mm256_testz_si256(excess, excess) != 0;
}
#endif

template <bool kBounded>
bool unpack(const uint8_t* bytes, uint32_t width, uint32_t groups, uint32_t* values,
            uint32_t most) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2"))
    return unpack_with_avx2<kBounded>(bytes, width, groups, values, most);
#endif
  bool within = true;
  for (uint32_t i = 0; i < groups * kUnpackGroup; ++i) {
    const uint32_t found = load_bits(bytes, i * width) & low_bits(width);
    values[i] = min_of(found, most);
    within &= found <= most;
  }
  return within;
}

}  // namespace

void unpack_groups(const uint8_t* bytes, uint32_t width, uint32_t groups, uint32_t* values) {
  unpack<false>(bytes, width, groups, values, ~0U);
}

bool unpack_groups_up_to(const uint8_t* bytes, uint32_t width, uint32_t groups, uint32_t* values,
                         uint32_t most) {
  return unpack<true>(bytes, width, groups, values, most);
}

}  // namespace parquetry
