#include <numeric>
#include <thread>

#include "each_device.hpp"
#include "sample_file.hpp"

namespace parquetry {
namespace {

constexpr int32_t kGroupRows = 8 * SampleWriter::kPageRows;

class ReaderTest : public EachDevice {
 protected:
  SampleFolder folder;
  std::filesystem::path path = folder.add("a.parquet", 4, 8);
  Reader reader{path};
};

TEST_P(ReaderTest, ThreadsShareIt) {
  EXPECT_EQ(reader.num_rows(), 4 * kGroupRows);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int32_t group = 0; group < 4; ++group) {
    threads.emplace_back([&, group] {
      ReadOptions one = options;
      one.row_groups = {group};
      EXPECT_EQ(Consumed(reader.read(one)).digest(), Consumed(read(path, one)).digest());
      for (int32_t row = group; row < 4 * kGroupRows; row += 777)
        EXPECT_EQ(ids_of(reader.take(std::vector<int64_t>{row}, options)), std::vector{row});
    });
  }
}

TEST_P(ReaderTest, TakeGivesRowsInTheOrderAsked) {
  const std::vector<int64_t> rows{5000, 3, 5000, 8191, 0};
  EXPECT_EQ(ids_of(reader.take(rows, options)), (std::vector{5000, 3, 5000, 8191, 0}));
  EXPECT_ERROR(std::invalid_argument, "8192", reader.take(std::vector<int64_t>{8192}, options));

  ReadProfile profile;
  options.profile = &profile;
  EXPECT_EQ(reader.take(std::vector<int64_t>{5000}, options).num_rows(), 1);
  EXPECT_LT(profile.bytes_read, std::filesystem::file_size(path) / 3);
}

TEST_P(ReaderTest, ALimitCountsAfterTheFilter) {
  options.filters = {{{"id", Comparison::kGreater, {int64_t{kGroupRows - 3}}}}};
  options.limit = 3;
  EXPECT_EQ(ids_of(reader.read(options)),
            (std::vector{kGroupRows - 2, kGroupRows - 1, kGroupRows}));
}

TEST_P(ReaderTest, ByteRangesGiveEachRowOnce) {
  const auto size = static_cast<int64_t>(std::filesystem::file_size(path));
  std::vector<int32_t> ids;
  for (int64_t begin = 0; begin < size; begin += size / 7) {
    options.byte_range = {begin, begin + size / 7};
    const std::vector<int32_t> part = ids_of(reader.read(options));
    EXPECT_LE(part.size(), kGroupRows);
    ids.insert(ids.end(), part.begin(), part.end());
  }
  std::vector<int32_t> all(reader.num_rows());
  std::iota(all.begin(), all.end(), 0);
  EXPECT_EQ(ids, all);
}

PQ_ON_EACH_DEVICE(ReaderTest);

}  // namespace
}  // namespace parquetry
