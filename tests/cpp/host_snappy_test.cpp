// The host's Snappy decompressor, held against libsnappy.
#include "lane_codecs.hpp"

namespace parquetry::test {
namespace {

std::optional<std::string> by_host(const Page& page) {
  return test::by_host(page.codec, page.stream, page.size);
}

TEST(HostSnappy, ReadsEveryKindOfData) {
  Random random(1);
  for (int kind = 0; kind < kDataKinds; ++kind) {
    for (const size_t size : {1, 95, 96, 97, 200, 5000, 300'000}) {
      const std::string plain = make_data(random, kind, size);
      ASSERT_TRUE(by_host(snappy_page(plain)) == plain) << "kind " << kind << ", size " << size;
    }
  }
}

TEST(HostSnappy, CopiesEverySizeFromEveryNearOffset) {
  Random random(2);
  for (uint32_t offset = 1; offset <= 70; ++offset) {
    for (uint32_t size = 1; size <= 64; ++size) {
      // In the middle of a page, and at each distance from its end.
      Script script;
      script.literals(random_bytes(random, 70)).copy(size, offset);
      script.literals(random_bytes(random, size)).copy(size, offset);
      for (uint32_t left = 250; left >= 50; left -= 50) script.literals("x").copy(3, left / 5);
      script.literals(random_bytes(random, between(random, 0, 120)));
      for (const bool wasteful : {false, true}) {
        const Page page{Codec::kSnappy, write_snappy(script, wasteful), script.plain.size()};
        ASSERT_TRUE(by_host(page) == script.plain) << size << " bytes from " << offset << " back";
      }
    }
  }
}

TEST(HostSnappy, TakesAChangedStreamOnlyIfTheLibraryDoes) {
  Random random(3);
  size_t taken = 0;
  constexpr size_t kRounds = 20'000;
  const Page sound = snappy_page(make_data(random, 5, 700) + make_data(random, 3, 700));
  for (size_t round = 0; round < kRounds; ++round) {
    Page page = sound;
    page.stream[random() % page.stream.size()] = static_cast<char>(random());
    if (round % 8 == 0) page.stream.resize(random() % page.stream.size());
    const std::optional<std::string> expected = by_library(page);
    ASSERT_TRUE(by_host(page) == expected) << "round " << round;
    taken += expected ? 1 : 0;
  }
  EXPECT_GT(taken, kRounds / 10);
  EXPECT_LT(taken, kRounds * 9 / 10);
}

}  // namespace
}  // namespace parquetry::test
