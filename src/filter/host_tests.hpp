// What a CPU needs to test rows quickly. See kernels.hpp.
#pragma once

#include "base/lanes/loads.hpp"

namespace parquetry {

/// A bit for each of up to 1,024 rows. Each answer is a byte first, which vectorises.
template <class Test>
lanes::PerLane<uint32_t> pack_answers(size_t rows, Test test) {
  // It moves the low bits of a word's bytes together into its top byte.
  constexpr uint64_t kGather = 0x0102040810204080;
  uint8_t bits[sizeof(lanes::PerLane<uint32_t>)];
  alignas(32) uint8_t answers[8 * sizeof(bits)];
  for (size_t row = 0; row < rows; ++row) answers[row] = test(row);
  std::memset(answers + rows, 0, sizeof(answers) - rows);
  for (size_t i = 0; i < sizeof(bits); ++i) bits[i] = load_u64(answers + 8 * i) * kGather >> 56;
  return __builtin_bit_cast(lanes::PerLane<uint32_t>, bits);
}

/// A bloom filter with one hash, over a list of 64-bit keys. With 32 to 64 bits for each, it spares
/// nearly all other values the search.
class KeyBloom {
 public:
  explicit KeyBloom(uint32_t keys) : shift_(64 - 5 - bit_width(keys)) {}

  [[nodiscard]] size_t words() const { return size_t{1} << (64 - 6 - shift_); }
  void add(uint64_t* words, uint64_t key) const {
    words[bit(key) / 64] |= uint64_t{1} << bit(key) % 64;
  }
  [[nodiscard]] bool may_have(const uint64_t* words, uint64_t key) const {
    return (words[bit(key) / 64] >> bit(key) % 64 & 1) != 0;
  }

 private:
  /// Fibonacci hashing.
  [[nodiscard]] uint64_t bit(uint64_t key) const { return key * 0x9e3779b97f4a7c15 >> shift_; }

  uint32_t shift_;
};

}  // namespace parquetry
