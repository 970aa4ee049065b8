// The CPU's forms of the decoders' primitives, held against loops over single bits.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "decode/values/expand.hpp"
#include "decode/values/unpack.hpp"

namespace parquetry {
namespace {

constexpr uint32_t kCounts[] = {1, 31, 32, 33, 500, 1023, kTileValues};
constexpr double kShares[] = {0, 0.02, 0.5, 0.98, 1};

class HostForms : public testing::Test {
 protected:
  LaneWords draw(uint32_t count, double share) {
    LaneWords words{};
    std::bernoulli_distribution is_set(share);
    for (uint32_t i = 0; i < count; ++i) words[i / 32] |= uint32_t{is_set(random)} << i % 32;
    return words;
  }

  template <class Words>
  static bool bit(const Words& words, uint32_t index) {
    return (words[index / 32] >> index % 32 & 1) != 0;
  }

  /// Calls check(count, bits) for tiles of several sizes and densities.
  template <class Check>
  void for_tiles(Check check) {
    for (const uint32_t count : kCounts) {
      for (const double share : kShares) {
        SCOPED_TRACE(testing::Message() << count << " bits, of which " << share << " are set");
        check(count, draw(count, share));
      }
    }
  }

  template <size_t kWidth>
  void check_expanding(uint32_t count, const LaneWords& valid) {
    constexpr uint8_t kUntouched = 0xee;
    MapBuffer buffer;
    NzMap map{buffer};
    map.slots = count;
    for (uint32_t lane = 0; lane < lanes::kCount; ++lane) {
      buffer.slots[lane] = {valid[lane], map.taken};
      map.taken += count_bits(valid[lane]);
    }
    std::vector<uint8_t> values(map.taken * kWidth + kSlackAfter);
    std::ranges::generate(values, [&] { return 1 + random() % 255; });
    std::vector<uint8_t> expected((count + 8) * kWidth, kUntouched);
    std::vector<uint8_t> slots = expected;
    for (size_t i = 0, next = 0; i < count * kWidth; ++i) {
      expected[i] = bit(valid, i / kWidth) ? values[next++] : 0;
    }
    expand_values<kWidth>(values.data(), map, slots.data());
    EXPECT_EQ(slots, expected) << "width " << kWidth;
  }

  std::mt19937 random{1};
};

TEST_F(HostForms, ValuesGoToTheirSlotsAndNoFurther) {
  for_tiles([&](uint32_t count, const LaneWords& valid) {
    check_expanding<1>(count, valid);
    check_expanding<2>(count, valid);
    check_expanding<4>(count, valid);
    check_expanding<8>(count, valid);
    check_expanding<16>(count, valid);
  });
}

TEST_F(HostForms, KeptBitsMoveTogether) {
  for_tiles([&](uint32_t count, const LaneWords& keep) {
    for (const double share : kShares) {
      const LaneWords bits = draw(kTileValues, share);
      LaneWords expected{};
      uint32_t kept = 0;
      for (uint32_t i = 0; i < count; ++i) {
        if (!bit(keep, i)) continue;
        expected[kept / 32] |= uint32_t{bit(bits, i)} << kept % 32;
        ++kept;
      }
      LaneWords joined = bits;
      EXPECT_EQ(compress_tile(joined, keep), kept);
      EXPECT_TRUE(std::ranges::equal(joined.all, expected.all));
      LaneWords restored = compress_words(bits, keep);
      deposit_words(restored, keep);
      EXPECT_TRUE(std::ranges::equal(restored.all, (bits & keep).all));
    }
  });
}

TEST_F(HostForms, ATileChangesOnlyItsOwnBitsOfABitmap) {
  for_tiles([&](uint32_t count, const LaneWords& bits) {
    for (const uint32_t place : {32, 33, 63}) {
      // Its neighbours have been written already.
      std::vector<uint32_t> ones(lanes::kCount + 4, 0x55555555);
      std::vector<uint32_t> expected = ones;
      for (uint32_t i = place; i < place + count; ++i) {
        ones[i / 32] &= ~(1U << i % 32);
        expected[i / 32] = (expected[i / 32] & ~(1U << i % 32)) | uint32_t{bit(bits, i - place)}
                                                                      << i % 32;
      }
      std::vector<uint32_t> zeros = ones;
      for (uint32_t& word : zeros) word = ~word;
      write_tile_bits<false>(ones.data(), place, count, bits);
      write_tile_bits<true>(zeros.data(), place, count, bits);
      for (uint32_t& word : zeros) word = ~word;
      EXPECT_EQ(ones, expected);
      EXPECT_EQ(zeros, expected);
    }
  });
}

TEST_F(HostForms, UnpackingTellsOfAValueAboveItsBound) {
  constexpr uint32_t kGroups = 5;
  std::vector<uint8_t> bytes(size_t{kGroups} * 32 + kSlackAfter);
  std::ranges::generate(bytes, std::ref(random));
  for (uint32_t width = 1; width <= 32; ++width) {
    std::vector<uint32_t> expected(size_t{kGroups} * kUnpackGroup);
    std::vector<uint32_t> values = expected;
    for (uint32_t i = 0; i < expected.size(); ++i) {
      expected[i] = load_bits(bytes.data(), i * width) & low_bits(width);
    }
    const uint32_t most = std::ranges::max(expected);
    EXPECT_TRUE(unpack_groups_up_to(bytes.data(), width, kGroups, values.data(), most));
    EXPECT_EQ(values, expected);
    EXPECT_FALSE(unpack_groups_up_to(bytes.data(), width, kGroups, values.data(), most - 1));
    std::ranges::replace(expected, most, most - 1);
    EXPECT_EQ(values, expected);
  }
}

}  // namespace
}  // namespace parquetry
